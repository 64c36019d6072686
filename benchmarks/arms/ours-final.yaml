description: The model of cochrane-cpu, which is scored apart so that its decoding can be chosen first.
extends: cochrane-cpu
decoding: {repetition_cost: 1.7, unique_sentences: false}
evaluation: {test_rows: 0, repair: false}
stages:
  - name: cochrane
    validation: {rows: 100, decoded: 0, times: 1, best: loss}
