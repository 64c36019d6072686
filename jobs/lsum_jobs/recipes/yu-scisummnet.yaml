# The authors' 20,000 iterations are 2,000 updates.
description: "Yu et al.: yu-conclusion after a stage on ScisummNet."
extends: yu-conclusion
stages:
  - name: scisummnet
    objective: summarize
    data: {train: "${LSUM_CORPORA}/scisummnet/top1000_complete"}
    steps: 2000
    batch_size: 10
    max_target_tokens: 256
    optimizer: {learning_rate: 5.7e-5, schedule: noam, warmup: 1000, betas: [0.9, 0.998], clip: 1.0}
    validation: {rows: 64, times: 1}
  - name: laysumm
