"""Markers."""

import bpy

from ...core import Landmarks, Mesh


def object_landmarks(obj: bpy.types.Object, mesh: Mesh) -> Landmarks | None:
    return None
