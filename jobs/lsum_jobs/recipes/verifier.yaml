description: The check's entailment model, on corruptions of the sentences of your --data.
kind: verifier
model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
input: {max_tokens: 256}

stages:
  - name: verifier
    objective: verify
    batch_size: 32
    # The check's limits suit a model whose probabilities come close to 0 and 1.
    label_smoothing: 0
    optimizer: {learning_rate: 1.0e-5}
    validation: {times: 3}

search: {objective: loss}
