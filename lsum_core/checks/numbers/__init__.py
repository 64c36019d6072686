"""Reading a text's numbers, and whether a source has those of a summary."""
