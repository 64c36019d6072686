"""Documents to checked summaries, behind one interface, for every kind of model."""
