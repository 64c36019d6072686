description: The papers' best order at this budget, which is Cochrane alone, on 2 million tokens.
extends: papers.yaml
stages:
  - {name: cochrane, steps: 400}
