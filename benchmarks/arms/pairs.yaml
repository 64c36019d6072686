description: A few of the rewriter's pairs under ZeRO 3, for benchmarks/other_models.py.
extends: finetune-sentences
decoding: {beams: 1}
compute: {device: cpu, workers: 2, cpus_per_worker: 1, zero_stage: 3, precision: fp32}
evaluation: {bertscore: false}

stages:
  - name: sentences
    data: {train: "${LSUM_CORPORA}/rewrites/cochrane.jsonl", max_rows: 160}
    steps: 8
    batch_size: 16
    validation: {rows: 16, decoded: 0, times: 2, best: loss}
