"""Alignment, the solver and the verdict."""
