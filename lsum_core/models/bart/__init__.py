"""BART's layers and checkpoints, which training and decoding share."""
