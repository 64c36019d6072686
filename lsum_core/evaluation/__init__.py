"""Scores a corpus's summaries, and runs rating studies with people."""
