"""The evidence for a verdict: over the whole fit, and place by place."""
