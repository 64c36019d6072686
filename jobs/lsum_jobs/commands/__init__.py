"""A module for each command, named after it. Only the one that is run is imported."""
