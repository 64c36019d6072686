"""ROUGE, readability and their intervals."""
