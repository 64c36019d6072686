"""ROUGE, readability, their intervals, and rating studies."""
