"""Scores that need no model: ROUGE, reading grades, copying, and their intervals."""
