description: lsum's method with bart-base, on about 250,000 tokens.
model: facebook/bart-base
decoding: {beams: 2, no_repeat_ngram: 0, repetition_cost: 1.7}
evaluation: {repair: false}

stages:
  - name: cochrane
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    steps: 100
    batch_size: 2
    dropout: 0
    controls: true
    optimizer: {learning_rate: 1.0e-4}
    validation: {rows: 100, decoded: 100, times: 1}

search:
  space:
    optimizer.learning_rate: {low: 3.0e-5, high: 3.0e-4, log: true}
