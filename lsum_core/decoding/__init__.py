"""Source tokens to summary tokens: beam search with continuous batching."""
