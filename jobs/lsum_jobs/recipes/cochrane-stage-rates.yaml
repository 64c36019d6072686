description: For `lsum tune`. The rates of the CNN/DM and PubMed stages, scored after Cochrane.
extends: former/cochrane-cpu.yaml
input: {overflow: truncate}

stages:
  - name: cnn
  - name: pubmed
  - name: cochrane # as in Guo et al., and the same in every trial
    optimizer: {learning_rate: 3.0e-5}
    extractive_weight: 0

search:
  space:
    stages.cnn.optimizer.learning_rate: {low: 3.0e-6, high: 3.0e-4, log: true}
    stages.pubmed.optimizer.learning_rate: {low: 3.0e-6, high: 3.0e-4, log: true}
    optimizer.learning_rate: null
    extractive_weight: null
