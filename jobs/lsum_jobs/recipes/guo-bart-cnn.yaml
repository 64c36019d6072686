description: "Guo et al.: BART after CNN/DM."
extends: guo-2021
stages:
  - name: cnn
  - name: cochrane
