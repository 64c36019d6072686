"""The two trained baselines of Guo et al."""
