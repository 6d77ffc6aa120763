"""Landmark files: tables, Slicer, MeshLab, Wrap, Scalismo, menpo, Morpho and TPS."""

from .reading import SUFFIXES, Specimen, read_landmarks, read_specimens
from .writing import WRITTEN_SUFFIXES, write_landmarks

__all__ = [
    "SUFFIXES",
    "WRITTEN_SUFFIXES",
    "Specimen",
    "read_landmarks",
    "read_specimens",
    "write_landmarks",
]
