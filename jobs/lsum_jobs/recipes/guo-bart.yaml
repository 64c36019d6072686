description: "Guo et al.: BART alone."
extends: guo-2021
stages:
  - name: cochrane
