"""Logits processors, which are the only part of decoding that knows what tokens spell."""
