"""Multi-label BART, and the folder that holds a model."""
