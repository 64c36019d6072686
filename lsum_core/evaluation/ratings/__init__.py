"""A blinded study in which people rate summaries, after Guo et al."""
