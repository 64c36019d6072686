# The authors' code counts micro-batches as iterations, so its 6,000 are 600 updates, and its
# warm-up never ends.
description: "Yu et al.: the multi-label model, their best."
model: facebook/bart-large-cnn
input: {select: abstract+intro+conclusion, overflow: truncate}
decoding: {max_words: 150, guard: false}
evaluation: {test_rows: 1000, repair: false}

stages:
  - name: laysumm
    objective: summarize
    complete_papers: true
    steps: 600
    batch_size: 10
    max_target_tokens: 256
    extractive_weight: 0.1
    optimizer: {learning_rate: 5.7e-5, schedule: noam, warmup: 1000, betas: [0.9, 0.998], clip: 1.0}
    validation: {rows: 64, decoded: 64, times: 6, best: rouge1}
