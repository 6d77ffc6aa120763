"""Reading a corresponded collection, one member at a time, and aligning it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ..arrays import Floats, length
from ..errors import InputError, listed
from ..geometry.mesh import Mesh
from ..geometry.sampling import vertex_colours
from ..geometry.similarity import Similarity, centred, centroid_size, procrustes_distance, superimpose
from ..model.template import check_reference
from ..progress import Progress

FEWEST, MOST = 3, 10_000
SCRAMBLED = 0.6  # the typical edge's logarithmic change of length, past which vertices cannot correspond
OUTLANDISH = 0.25, 5  # Procrustes distance, absolute and in medians, past which a member is not of the class


@dataclass(frozen=True, eq=False)
class Collection:
    """Meshes in correspondence, aligned, as their mean and their deviations from it."""

    mean: Mesh  # in the members' average pose and unit
    deviations: Floats  # (members, n, 3) from the mean, after Procrustes alignment
    colours: list[Floats | None]  # (n, 3) for each member
    first: Mesh  # as it was given, which lends its shape keys

    def __len__(self) -> int:
        return len(self.deviations)

    def member(self, index: int) -> Mesh:
        colours = self.colours[index]
        colours = None if colours is None else colours.astype(np.float32)
        return replace(self.mean, vertices=self.mean.vertices + self.deviations[index], colours=colours)


def collect(members: Iterable[Mesh], progress: Progress, count: int | None) -> Collection:
    """Only each member's vertices and their colours are kept."""
    names: list[str] = []
    first, kinds, shapes, colours, frames = None, [], [], [], []
    for mesh in members:
        if len(names) == MOST:
            raise InputError(f"A collection can have {MOST:,} members at most")
        progress("Reading", len(names) / count if count else 0)
        check_reference(mesh)
        first = first or mesh
        centre = mesh.vertices.mean(axis=0)
        if not (size := float(np.sqrt(mesh.vertices.var(axis=0).sum()))) > 0:
            raise InputError(f"{mesh.name}: all its vertices lie in one place")
        names.append(mesh.name)
        kinds.append(_topology(mesh))
        frames.append((*centre, size))
        shapes.append(((mesh.vertices - centre) / size).astype(np.float32))
        colours.append(None if (colour := vertex_colours(mesh)) is None else colour.astype(np.float16))
    if first is None or len(names) < FEWEST:
        raise InputError(f"Training needs at least {FEWEST} meshes in correspondence; there are {len(names)}")
    usual = Counter(kinds).most_common(1)[0][0]
    fault = f"other vertices or polygons than {names[kinds.index(usual)]}, which has {usual[0]:,} vertices"
    _refuse(names, [kind != usual for kind in kinds], fault)
    aligned = np.empty((len(shapes), len(first.vertices), 3), np.float32)
    for index in reversed(range(len(shapes))):
        aligned[index] = shapes.pop()
    fault = "the same counts as the others, but vertices that do not correspond"
    _refuse(names, _scrambled(first, aligned), fault)
    _refuse(names, _mirrored(first, aligned), "mirrored")
    turn, mean = superimpose(aligned, "tangent", rounds=3)
    aligned -= mean
    distances = np.array([np.sqrt(np.mean(length(shape) ** 2)) for shape in aligned])
    if distances.max() < 1e-5:
        raise InputError("All members have the same shape, so there is nothing to learn from them")
    far = distances > max(OUTLANDISH[0], OUTLANDISH[1] * float(np.median(distances)))
    _refuse(names, far.tolist(), "a shape far from all the others")

    *centre, size = np.median(frames, axis=0)
    placed = Similarity(turn, size, np.array(centre))
    for shape in aligned:
        shape[:] = size * placed.turn(shape)
    painted = [colour for colour in colours if colour is not None]
    tone = reduce(np.add, painted, np.zeros(mean.shape)) / len(painted) if painted else None
    mean_mesh = replace(first, vertices=placed(mean), colours=tone, textures=(), name="mean", keys={})
    return Collection(mean_mesh, aligned, colours, first)


def mismatch(mesh: Mesh, standard: Mesh, usual_distance: float) -> str | None:
    """Why a mesh's vertices are not those of `standard`, if so. It may be triangulated, or have no faces."""
    if len(mesh.vertices) != len(standard.vertices):
        return f"{len(mesh.vertices):,} vertices, where {standard.name} has {len(standard.vertices):,}"
    if not np.isfinite(mesh.vertices).all():
        return "vertices that are NaN or infinite"
    if not np.ptp(mesh.vertices, axis=0).any():
        return "all its vertices in one place"
    pair = np.array([centred(each.vertices) / centroid_size(each.vertices) for each in (standard, mesh)])
    if any(len(each.corners) and any(_scrambled(each, pair)) for each in (standard, mesh)):
        return "the same count, but vertices that do not correspond"
    if len(standard.corners) and any(_mirrored(standard, pair)):
        return "mirrored"
    if procrustes_distance(*pair) > max(OUTLANDISH[0], OUTLANDISH[1] * usual_distance):
        return f"a shape far from {standard.name}"
    return None


def _refuse(names: list[str], faulty: list[bool], fault: str) -> None:
    if bad := [name for name, flag in zip(names, faulty, strict=True) if flag]:
        raise InputError(f"Not in correspondence: {listed(bad)} ({fault})")


def _topology(mesh: Mesh) -> tuple[int, int, int]:
    """Equal for meshes with the same polygons, in whatever order and from whichever corner."""
    starts = np.cumsum(mesh.face_sizes) - mesh.face_sizes
    hashes = np.add.reduceat(np.sin(mesh.corners * 12.9898) * 2**30 // 1, starts)
    return len(mesh.vertices), len(mesh.face_sizes), int((hashes.astype(np.int64) ** 3).sum())


def _scrambled(mesh: Mesh, shapes: Floats) -> list[bool]:
    one, other, _ = mesh.triangles[:: 1 + len(mesh.triangles) // 2000].T
    lengths = np.log(length(shapes[:, one] - shapes[:, other]) + 1e-9)
    # Scrambling makes edges long, so the lower quartile stays sound even if most members are scrambled.
    change = np.abs(lengths - np.quantile(lengths, 0.25, axis=0))
    flags: list[bool] = (np.quantile(change, 0.75, axis=1) > 2 * SCRAMBLED).tolist()
    return flags


def _mirrored(mesh: Mesh, shapes: Floats) -> list[bool]:
    """A mirror turns the sign of the volume that a centred shape encloses; a flat one has none to tell by."""
    some = mesh.triangles[:: 1 + len(mesh.triangles) // 2000]
    volumes = np.array([np.linalg.det(shape[some]) for shape in shapes])
    totals = volumes.sum(axis=1) / (np.abs(volumes).sum(axis=1) + 1e-30)
    usual = np.quantile(totals, 0.5, method="higher")
    flags: list[bool] = (totals * usual < -0.25).tolist()
    return flags
