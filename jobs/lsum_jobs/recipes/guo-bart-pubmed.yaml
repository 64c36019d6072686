description: "Guo et al.: BART after PubMed."
extends: guo-2021
stages:
  - name: pubmed
  - name: cochrane
