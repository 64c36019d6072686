description: The three stages of Guo et al. with bart-base, cut to about 90 minutes on two cores.
model: facebook/bart-base

stages:
  - name: cnn
    objective: summarize
    data:
      train: # nothing is scored on CNN/DM, so a small copy's validation file may serve too
        - ${LSUM_CORPORA}/cnn_dailymail/*validation*.csv
        - ${LSUM_CORPORA}/cnn_dailymail/train*.csv
    steps: 20
    batch_size: 8
    validation: {rows: 64, times: 1}

  - name: pubmed
    objective: denoise
    data: {train: "${LSUM_CORPORA}/pubmed/*/*.csv"}
    steps: 24
    batch_size: 8
    validation: {rows: 64, times: 1}

  - name: cochrane
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    steps: 140
    batch_size: 4
    optimizer: {learning_rate: 1.0e-4}
    extractive_weight: 0.1
    validation: {rows: 64, decoded: 16, times: 4}
