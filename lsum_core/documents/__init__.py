"""Reads files of each format into documents. `formats.py` lists the formats."""
