description: For `lsum tune`. The rates of the CNN/DM and PubMed stages, scored after Cochrane.
model: facebook/bart-base
input: {overflow: truncate}

stages:
  - name: cnn
    objective: summarize
    data:
      train: # Nothing is scored on CNN/DM, so a small copy's validation file may serve too.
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

  - name: cochrane # Its rate is that of Guo et al., and is the same in every trial.
    objective: summarize
    data:
      train: ${LSUM_CORPORA}/cochrane/train.jsonl
      validation: ${LSUM_CORPORA}/cochrane/val.jsonl
      test: ${LSUM_CORPORA}/cochrane/test.jsonl
    steps: 140
    batch_size: 4
    optimizer: {learning_rate: 3.0e-5}
    validation:
      rows: 64
      decoded: 16
      times: 4
      # Support alone would reward copying the source, or saying little.
      best: &goal sari with support >= 0.8 and omissions <= 1 and copied_sentences <= 50

search:
  objective: *goal
  space:
    stages.cnn.optimizer.learning_rate: {low: 3.0e-6, high: 3.0e-4, log: true}
    stages.pubmed.optimizer.learning_rate: {low: 3.0e-6, high: 3.0e-4, log: true}
    optimizer.learning_rate: null
    extractive_weight: null
