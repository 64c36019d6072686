# The optimiser and decoding are the authors'. An update of theirs is 32 batches of 2,048 source
# tokens: about 64 articles or reviews, or 192 PubMed abstracts. The paper gives no training
# lengths, so the epochs and the early stopping are lsum's choice.
description: "Guo et al.: BART after CNN/DM and PubMed, their best model."
model: facebook/bart-large
input: {overflow: truncate}
decoding:
  {beams: 4, length_penalty: 2.0, no_repeat_ngram: 3, min_tokens: 100, max_tokens: 700, guard: false}
evaluation: {test_rows: 1000, repair: false}

stages:
  - name: cnn
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cnn_dailymail/train*.csv
      validation: ${LSUM_CORPORA}/cnn_dailymail/*validation*.csv
    epochs: 4
    batch_size: 64
    <<: &training
      label_smoothing: 0.1
      dropout: 0.1
      optimizer:
        learning_rate: 3.0e-5
        schedule: linear
        warmup: 500
        betas: [0.9, 0.999]
        weight_decay: 0.01
        clip: 0.1
    validation: {rows: 1000, times: 8}

  - name: pubmed
    objective: denoise
    data: {train: "${LSUM_CORPORA}/pubmed/*/*.csv"}
    noise: {mask_share: 0.35, mean_span: 3, shuffle_sentences: true}
    epochs: 3
    batch_size: 192
    <<: *training
    validation: {rows: 1000, times: 6}

  - name: cochrane
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    epochs: 20
    batch_size: 64
    <<: *training
    validation: {rows: 500, decoded: 500, times: 20, patience: 3}
