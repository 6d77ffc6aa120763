"""Operators."""

CLASSES: tuple[type, ...] = ()
