description: "Yu et al.: the abstract, the introduction's first paragraph and the conclusion."
extends: yu-2020
stages:
  - name: laysumm
    extractive_weight: 0
