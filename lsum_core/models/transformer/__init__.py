"""Any encoder-decoder or decoder-only model, run by transformers' own code."""
