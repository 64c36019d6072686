"""A corpus and its summaries to scores, and rating studies with people."""
