# BertSumExt's rate is 2e-3 over the root of the step, so its peak is 2e-5, after 10,000 updates.
# An update of its own is six batches of 3,000 tokens: about 36 sources. Early stopping is lsum's.
description: "Guo et al.: the BERT extractive (BertSumExt)."
kind: bert-extractive
model: google-bert/bert-base-uncased
input: {max_tokens: 512}
decoding: {sentences: 3}
evaluation: {test_rows: 1000, repair: false}

stages:
  - name: cochrane
    objective: extract
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    steps: 50000
    batch_size: 36
    attention_dropout: 0.1
    optimizer: {learning_rate: 2.0e-5, schedule: noam, warmup: 10000, weight_decay: 0, clip: 0}
    validation: {rows: 500, decoded: 500, times: 50, patience: 3}
