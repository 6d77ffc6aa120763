"""Landmark files: tables, Slicer, MeshLab, Wrap, Scalismo, menpo, Morpho and TPS."""

from .reading import MAX_BYTES, SUFFIXES, Specimen, read_landmarks, read_specimens
from .writing import WRITTEN_SUFFIXES, write_landmarks

__all__ = [
    "MAX_BYTES",
    "SUFFIXES",
    "WRITTEN_SUFFIXES",
    "Specimen",
    "read_landmarks",
    "read_specimens",
    "write_landmarks",
]
