# The rate and the dropout are Guo et al.'s, since those of cochrane-cpu suit a third of an epoch
# of a smaller model. `lsum tune cochrane-best` searches the rate.
description: lsum's own method at full scale, with bart-large and all of Cochrane. It needs a GPU.
extends: cochrane-cpu
model: facebook/bart-large
evaluation: {test_rows: 1000}

stages:
  - name: cochrane
    steps: null
    epochs: 10
    batch_size: 16
    dropout: 0.1
    optimizer: {learning_rate: 3.0e-5}
    validation: {rows: 500, decoded: 500, times: 10, patience: 3}
