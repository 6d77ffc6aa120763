"""Operators."""

from .train import Train

CLASSES = (Train,)
