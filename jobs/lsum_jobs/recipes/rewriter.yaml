description: bart-base as a rewriter of single sentences, which are verified. It suits two cores.
model: facebook/bart-base
decoding: {beams: 4, length_penalty: 1, no_repeat_ngram: 0}

stages:
  - name: news
    objective: summarize
    data: {train: "${LSUM_CORPORA}/cnn_dailymail/train*.csv"}
    steps: 4
    batch_size: 4
    validation: {rows: 4, times: 1}

  - name: pubmed
    objective: denoise
    data: {train: "${LSUM_CORPORA}/pubmed/*/*.csv", max_rows: 64}
    steps: 8
    batch_size: 8
    validation: {rows: 8, times: 1}

  # People's rewrites are many and loose, so they come before the last stage.
  - name: pairs
    objective: summarize
    method: sentences
    data:
      train:
        - ${LSUM_CORPORA}/plaba/train.jsonl
        - ${LSUM_CORPORA}/rewrites/cochrane.jsonl
        - ../samples/sentences.jsonl
      clean: false # An abstract has several rewrites, and none corrects another.
    batch_size: 32
    optimizer: {learning_rate: 1.5e-4}
    validation: {times: 2}

  - name: reviews
    objective: summarize
    method: sentences
    data:
      train:
        - ${LSUM_CORPORA}/rewrites/cochrane.jsonl
        - ${LSUM_CORPORA}/cochrane/train.jsonl
      clean: false
      max_rows: 3100 # the sentences, and some 150 reviews to align and to plan from
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    batch_size: 32
    extractive_weight: 0.3
    optimizer: {learning_rate: 8.0e-5}
    validation:
      rows: 24
      decoded: 8
      times: 1
      best: &goal sari with support >= 0.9 and omissions <= 1 and copied_sentences <= 50

search: {objective: *goal}
