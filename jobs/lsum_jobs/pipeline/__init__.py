"""A run: plan its stages, train them on Ray Train, and export the model."""
