description: lsum's own method with bart-base, on 2 million tokens of Cochrane. It suits two cores.
model: facebook/bart-base
decoding:
  beams: 2
  no_repeat_ngram: 0
  unique_sentences: true
  # Closer to the source than the experts are, so that more of its findings keep their numbers.
  grade: 13
  style: {source_words: 0.8, source_phrases: 0.35, numbers: 5}

stages:
  - name: cochrane
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    steps: 400
    batch_size: 4
    dropout: 0 # no pair is seen twice
    controls: true
    optimizer: {learning_rate: 8.0e-5}
    validation:
      rows: 64
      decoded: 16
      times: 4
      # Support alone would reward copying the source, or saying little.
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search: {objective: *goal}
