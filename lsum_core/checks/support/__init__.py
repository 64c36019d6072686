"""Whether its evidence supports a sentence: the rules, and the entailment model."""
