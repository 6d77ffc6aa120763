"""Learning a Model from a corresponded collection."""
