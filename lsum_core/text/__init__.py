"""Normalising, sentences, tokens and the model's window."""
