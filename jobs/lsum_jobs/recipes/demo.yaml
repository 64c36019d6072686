description: Three very short stages on invented samples, which end in a rewriter of sentences.
model: facebook/bart-base
decoding: {length_penalty: 1, no_repeat_ngram: 0}
evaluation: {bertscore: false} # That model is a large download.

stages:
  - name: news
    objective: summarize
    data: {train: ../samples/news.jsonl}
    steps: 4
    batch_size: 2
    validation: {times: 1}

  - name: abstracts
    objective: denoise
    data: {train: ../samples/abstracts.jsonl}
    steps: 4
    batch_size: 2
    validation: {times: 1}

  - name: reviews
    objective: summarize
    method: sentences
    data:
      train: [../samples/reviews-train.jsonl, ../samples/sentences.jsonl]
      max_rows: 1000
      validation: ../samples/reviews-validation.jsonl
    batch_size: 32
    optimizer: {learning_rate: 2.0e-4}
    extractive_weight: 0.1
    validation:
      times: 1
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search: {objective: *goal}
