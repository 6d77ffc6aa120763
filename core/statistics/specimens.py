"""Named shapes for analysis: landmark sets brought into one order, and meshes that correspond."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, listed
from ..formats.landmarks import read_landmarks, read_specimens
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..training.collection import mismatch
from ..warp.pairing import match_names


def read_landmark_sets(path: Path, name: str) -> list[tuple[str, Landmarks]]:
    """A file's one set under `name`, or each specimen of a TPS file under its ID, image or number."""
    if path.suffix.lower() != ".tps":
        return [(name, read_landmarks(path))]
    specimens = read_specimens(path)
    if len(specimens) == 1:
        return [(name, specimens[0].landmarks)]
    return [
        (each.id or each.image or f"{name} {row}", each.landmarks) for row, each in enumerate(specimens, 1)
    ]


def landmark_shapes(sets: Sequence[tuple[str, Landmarks]], common: bool) -> tuple[Floats, list[str]]:
    """(members, k, d) points, matched by name or else by order, and the landmarks that were left out.

    A missing landmark is refused, unless only those that all have in `common` are asked for.
    """
    form = Counter(marks.points.shape for _, marks in sets).most_common(1)[0][0]
    usual = next(name for name, marks in sets if marks.points.shape == form)
    named = [(name, marks) for name, marks in sets if marks.names]
    fullest, standard = max(named, key=lambda pair: len(pair[1].points), default=(usual, None))
    count = len(standard.points) if standard else form[0]
    given = standard.names if standard and standard.names else [""] * count
    labels = np.array([label or str(row) for row, label in enumerate(given, 1)])
    shapes, extra = np.full((len(sets), count, form[1]), np.nan), dict[str, str]()
    for shape, (name, marks) in zip(shapes, sets, strict=True):
        if marks.points.shape[1] != form[1]:
            raise InputError(f"{name}: its landmarks are not {form[1]}D, as those of {usual} are")
        if marks.names and marks.names != given:
            ours, theirs, _ = match_names(given, marks.names, _called(fullest), _called(name))
            shape[ours] = marks.points[theirs]
            extra |= {marks.names[row]: name for row in sorted(set(range(len(marks.names))) - set(theirs))}
        elif len(marks.points) == count:
            shape[:] = marks.points
        else:
            raise InputError(
                f"{name}: {len(marks.points)} landmarks without names, where {fullest} has {count}"
            )
    missing = np.isnan(shapes).any(axis=2)
    lacks = [
        f"{name} lacks {listed(labels[row].tolist())}"
        for (name, _), row in zip(sets, missing, strict=True)
        if row.any()
    ] + [f"{fullest} lacks {label}, which {name} has" for label, name in extra.items()]
    if lacks and not common:
        advice = "Complete them, leave them out, or use only the common landmarks (--common)"
        raise InputError(f"Landmarks are missing: {listed(lacks, '; ')}. {advice}")
    kept = ~missing.any(axis=0)
    if kept.sum() < 3:
        raise InputError(f"At least 3 landmarks must be placed on every specimen, and {kept.sum()} are")
    return shapes[:, kept], [*labels[~kept].tolist(), *extra]


def corresponding(meshes: Iterable[Mesh], standard: Mesh, usual_distance: float = 0) -> Iterator[Mesh]:
    """Passes on the meshes that share the standard's vertices, and at the end refuses all others by name."""
    faults = []
    for mesh in meshes:
        if fault := mismatch(mesh, standard, usual_distance):
            faults.append(f"{mesh.name} ({fault})")
        else:
            yield mesh
    if faults:
        raise InputError(f"Not in correspondence with {standard.name}: {listed(faults)}")


def _called(name: str) -> Mesh:
    return Mesh(np.zeros((0, 3)), name=name)
