"""Corpora: reading and splitting them, describing them, and tokenising them on Ray Data."""
