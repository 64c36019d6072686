"""What a writer should verify in a summary. `checker.py` runs every check."""
