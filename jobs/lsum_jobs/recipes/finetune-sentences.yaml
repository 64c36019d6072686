description: Your own pairs of sentences, given with --data, such as those from `lsum teach`.
model: facebook/bart-base
decoding: {beams: 4, length_penalty: 1, no_repeat_ngram: 0}

stages:
  - name: sentences
    objective: summarize
    method: sentences
    epochs: 2
    batch_size: 32
    optimizer: {learning_rate: 1.5e-4}
    validation:
      rows: 64
      decoded: 32
      times: 4
      patience: 2
      best: &goal sari with support >= 0.9

search: {objective: *goal}
