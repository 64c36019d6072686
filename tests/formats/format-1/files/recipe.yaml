name: stored
description: Two tiny stages.
model: ./start
seed: 3
input: {max_tokens: 48}
decoding: {beams: 2, length_penalty: 1.5, no_repeat_ngram: 0, repetition_cost: 1.7, max_tokens: 40}
compute: {device: cpu, precision: fp32, workers: 1, cpus_per_worker: 1}
search:
  trials: 2
  concurrent: 1
  first: {optimizer.learning_rate: 1e-6}
  space:
    optimizer.learning_rate: {low: 0.05, high: 0.1, log: true}
    extractive_weight: [0, 0.1]
stages:
  - name: domain
    objective: denoise
    data: {train: train.jsonl, validation: validation.jsonl}
    steps: 1
    batch_size: 2
    dropout: 0
    noise: {mask_share: 0.2, mean_span: 2}
    validation: {rows: 2, decoded: 0, times: 1}
  - name: lay
    objective: summarize
    data: {train: train.jsonl, validation: validation.jsonl}
    epochs: 2
    batch_size: 4
    optimizer: {learning_rate: 0.02, schedule: noam, warmup: 2, betas: [0.9, 0.98], clip: 0.5}
    label_smoothing: 0.05
    dropout: 0
    max_target_tokens: 40
    extractive_weight: 0.5
    controls: true
    validation: {rows: 3, decoded: 3, times: 2, patience: 2}
