"""The networks, their settings, and the folder that holds a model."""
