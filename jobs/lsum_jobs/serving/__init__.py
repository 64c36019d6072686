"""Deploying a model on Ray Serve, and replacing it with no gap."""
