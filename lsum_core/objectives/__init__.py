"""Documents to training examples."""
