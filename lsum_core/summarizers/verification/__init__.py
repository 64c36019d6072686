"""What a model writes reaches a reader only through here."""
