"""Texts to summaries."""
