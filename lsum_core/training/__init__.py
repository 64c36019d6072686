"""One stage of training, as each rank runs it."""
