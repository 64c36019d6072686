extends: papers.yaml
stages:
  - {name: pubmed, steps: 22}
  - name: cochrane
