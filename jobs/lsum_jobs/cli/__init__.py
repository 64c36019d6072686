"""The `lsum` command. Each subcommand has a module, and only the one that runs is imported."""
