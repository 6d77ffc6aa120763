"""Landmarks as a table, a TPS file or Slicer's markups. `read_landmarks` reads each back."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ..atomic import atomic
from .placement import OTHER_SPACE
from .table import as_text

# Slicer takes the format's version from this name, and refuses a file without it.
_SLICER_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_UNPLACED = "", "undefined"  # a missing point's position and status, as Slicer writes them


def write_landmarks(path: Path, landmarks: Landmarks, specimen: str = "", space: str = "") -> None:
    """Writes the format that the suffix names. `specimen` is a TPS file's ID; by default, the file's stem.

    `space` is that of the mesh on which the points lie.
    """
    suffix = next((suffix for suffix in WRITTEN_SUFFIXES if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(WRITTEN_SUFFIXES)}")
    if not len(landmarks.points):
        raise InputError(f"{path}: there are no landmarks to write")
    if suffix == ".mrk.json" and landmarks.points.shape[1] != 3:
        raise InputError(f"{path}: Slicer's format holds only 3D points")
    if suffix == ".mrk.json" and space == "ras":
        landmarks = Landmarks(landmarks.points * OTHER_SPACE, landmarks.names)
    with atomic(path) as scratch:
        text = _WRITERS[suffix](landmarks, specimen or path.stem)
        scratch.write_text(text, "utf-8", errors="backslashreplace", newline="")


def _cells(point: Floats) -> list[str]:
    return [str(float(value)) for value in point] if np.isfinite(point).all() else ["NA"] * len(point)


def _table(landmarks: Landmarks, specimen: str) -> str:
    axes, rows = list("xyz"[: landmarks.points.shape[1]]), list(map(_cells, landmarks.points))
    text = io.StringIO()
    if landmarks.names:
        axes = ["name", *axes]
        rows = [[as_text(name), *row] for name, row in zip(landmarks.names, rows, strict=True)]
    csv.writer(text).writerows([axes, *rows])
    # Spreadsheets need the mark to read UTF-8, and R stumbles over it, so it is there only when needed.
    return text.getvalue() if text.getvalue().isascii() else "\N{BYTE ORDER MARK}" + text.getvalue()


def _tps(landmarks: Landmarks, specimen: str) -> str:
    count, dimensions = landmarks.points.shape
    rows = (" ".join(_cells(point)) for point in landmarks.points)
    keyword = "LM3" if dimensions == 3 else "LM"
    return "\n".join([f"{keyword}={count}", *rows, f"ID={' '.join(specimen.split())}", ""])


def _markups(landmarks: Landmarks, specimen: str) -> str:
    """In LPS, which is how Slicer takes a mesh file that states no space."""
    points = []
    for row, point in enumerate(landmarks.points):
        label = landmarks.names[row] if landmarks.names else ""
        position, status = (point.tolist(), "defined") if np.isfinite(point).all() else _UNPLACED
        points.append({"id": str(row + 1), "label": label, "position": position, "positionStatus": status})
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
    return json.dumps({"@schema": _SLICER_SCHEMA, "markups": [markup]}, indent=2) + "\n"


_WRITERS: dict[str, Callable[[Landmarks, str], str]] = {".csv": _table, ".tps": _tps, ".mrk.json": _markups}
WRITTEN_SUFFIXES = tuple(_WRITERS)
