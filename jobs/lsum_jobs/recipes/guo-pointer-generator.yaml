# The sizes and the clipping are those of See et al., and the batch is Guo et al.'s. The window, the
# lengths, Adam in place of Adagrad, and the early stopping are lsum's.
description: "Guo et al.: the pointer-generator, with copying and coverage."
kind: pointer-generator
decoding: {beams: 4, length_penalty: 1.0, no_repeat_ngram: 0, min_tokens: 100, max_tokens: 700}
evaluation: {test_rows: 1000, repair: false}
compute: {precision: fp32}

stages:
  - name: cochrane
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    epochs: 30
    batch_size: 4
    max_target_tokens: 700
    coverage_weight: 1.0
    optimizer: {learning_rate: 1.0e-3, schedule: constant, warmup: 0, weight_decay: 0, clip: 2.0}
    validation: {rows: 500, decoded: 100, times: 30, patience: 3}
