"""The schema of a recipe, how one is loaded, and the built-in YAML files."""
