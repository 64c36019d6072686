"""`lsum tune`: Ray Tune over Ray Train runs."""
