description: Guo et al.'s three stages with bart-base, on about 250,000 tokens.
extends: guo-2021
model: facebook/bart-base
decoding: {min_tokens: 300, max_tokens: 1000}
evaluation: {test_rows: 0}

stages:
  - name: cnn
    data: {train: "${LSUM_CORPORA}/cnn_dailymail/*.csv", validation: null}
    steps: 7
    <<: &small
      batch_size: 4
      optimizer: {learning_rate: 1.0e-4, warmup: 0.06}
    validation: {rows: 4, decoded: 0, times: 1}
  - name: pubmed
    steps: 9
    <<: *small
    validation: {rows: 4, decoded: 0, times: 1}
  - name: cochrane
    steps: 40
    <<: *small
    validation: {rows: 100, decoded: 100, times: 1, patience: null}
