"""What writes for a method: a model on this machine, or one behind a chat endpoint."""
