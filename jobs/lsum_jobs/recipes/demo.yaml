description: Three very short stages on invented samples. It shows the pipeline, not a good model.
model: facebook/bart-base
evaluation: {entailment: false, bertscore: false} # It downloads no other model, and stays quick.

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
    data:
      train: ../samples/reviews-train.jsonl
      validation: ../samples/reviews-validation.jsonl
    epochs: 3
    batch_size: 2
    optimizer: {learning_rate: 1.0e-4}
    extractive_weight: 0.1
    validation:
      times: 2
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search: {objective: *goal}
