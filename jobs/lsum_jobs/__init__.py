"""Ray Data, Train and Tune over the core library, and the `lsum` command."""
