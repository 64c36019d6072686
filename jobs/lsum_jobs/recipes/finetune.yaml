description: Your own pairs, given with --data. Up to 64 of them are held out for validation.
model: facebook/bart-base
decoding: {beams: 2, no_repeat_ngram: 0, unique_sentences: true}

stages:
  - name: finetune
    objective: summarize
    epochs: 3
    batch_size: 4
    controls: true
    optimizer: {learning_rate: 8.0e-5}
    validation:
      rows: 64
      decoded: 16
      times: 6
      patience: 3
      # Support alone would reward copying the source, or saying little.
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search: {objective: *goal}
