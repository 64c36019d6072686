"""Reading a source and a summary into clauses, and finding those that belong together."""
