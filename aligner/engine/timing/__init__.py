"""From cross-attention to word times."""
