"""Multi-label BART, the trained baselines, and the folder that holds a model."""
