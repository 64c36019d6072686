"""The terms that a summary leaves unexplained."""
