description: Your own pairs, given with --data. Up to a tenth of them is held out for validation.
model: facebook/bart-base

stages:
  - name: finetune
    objective: summarize
    epochs: 3
    batch_size: 8
    optimizer: {learning_rate: 5.0e-5}
    validation: {rows: 64, decoded: 16, times: 6, patience: 3}
