extends: papers.yaml
stages:
  - {name: cochrane, steps: 50}
