extends: papers.yaml
stages:
  - {name: cnn, steps: 12}
  - name: cochrane
