"""Landmark files: tables, Slicer, MeshLab, Wrap, Scalismo, menpo, Morpho and TPS."""

from .reading import MAX_BYTES, SUFFIXES, read_landmarks, read_specimens
from .tps import Specimen

__all__ = ["MAX_BYTES", "SUFFIXES", "Specimen", "read_landmarks", "read_specimens"]
