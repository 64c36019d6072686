description: Llama 3.1 8B by LoRA on your own pairs, for GPUs of 48 GB or more. It has not been run.
kind: decoder-only
model: meta-llama/Llama-3.1-8B-Instruct
lora: {rank: 16}
input: {max_tokens: 6144}
decoding: {beams: 2, length_penalty: 1, no_repeat_ngram: 0}

# docs/models.md works out the memory. So few weights train that sharding them gains nothing.
compute:
  device: gpu
  precision: bf16
  zero_stage: 1
  gradient_checkpointing: true
  micro_batch_tokens: 8192

stages:
  - name: finetune
    objective: summarize
    epochs: 2
    batch_size: 16
    controls: true
    label_smoothing: 0
    optimizer: {learning_rate: 1.0e-4, weight_decay: 0}
    validation:
      rows: 64
      decoded: 16
      times: 4
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search:
  objective: *goal
  space: {lora.rank: [8, 16, 32, 64]}
