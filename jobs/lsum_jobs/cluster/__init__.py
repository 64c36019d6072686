"""Starting or joining Ray, and getting workers from it."""
