"""Slicer's two coordinate systems, LPS and RAS, which differ by negating x and y."""

from dataclasses import replace

import numpy as np

from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .placement import Placement


def other_space(landmarks: Landmarks) -> Landmarks:
    return replace(landmarks, points=landmarks.points * np.array([-1.0, -1.0, 1.0]))


def in_space_of(mesh: Mesh | None, landmarks: Landmarks, space: str) -> Landmarks:
    """Points given in `space`, in LPS as Slicer saves meshes, or in RAS if that is where they meet `mesh`.

    Importers drop the comment in which a mesh file states its space, so the geometry has to tell.
    """
    lps = landmarks if space == "lps" else other_space(landmarks)
    ras = other_space(lps)
    return ras if mesh is not None and Placement(mesh).clearly_better(ras.points, lps.points) else lps
