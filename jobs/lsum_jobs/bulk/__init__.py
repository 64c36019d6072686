"""A backlog of documents to one table of results: `--out` of `lsum summarize` and `lsum check`."""
