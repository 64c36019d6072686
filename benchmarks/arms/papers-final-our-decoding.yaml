description: The model of papers-final.yaml, with lsum's search, guard and lengths. In the same --out, it trains nothing.
extends: papers-final.yaml
decoding:
  beams: 2
  no_repeat_ngram: 0
  repetition_cost: 1.7
  guard: true
  min_tokens: 0
  length: {base: -18, share: 0.589, fewest: 119, most: 674} # fitted to the training pairs
