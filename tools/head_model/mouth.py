"""Teeth, gums and a tongue on the base mesh. MakeHuman has only a plain band where each row of teeth goes."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import shortest_path

from densecorr.core.arrays import Floats, Ints, length, unit
from densecorr.core.geometry.mesh import Mesh, joined
from densecorr.core.geometry.similarity import procrustes

from .makehuman import MakeHuman
from .subdivision import subdivide

_ENAMEL, _GUM, _TONGUE = (0.9, 0.87, 0.78), (0.72, 0.38, 0.39), (0.7, 0.35, 0.37)
# From the central incisor back: widths in mm, and the biting edge's thickness as a share of the neck's.
_WIDTHS = {"upper": (8.6, 6.6, 7.6, 7, 6.6, 10, 9), "lower": (5.4, 5.9, 6.9, 7, 7.1, 11.2, 10.7)}
_EDGES = (0.25, 0.25, 0.4, 0.8, 0.85, 1, 1)
_SWELL = 1.2  # subdividing shrinks a box, so each starts this much wider than its tooth
_ROOT = 0.35  # of a crown's height, within the gum
_BOX = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


def attachments(source: MakeHuman, units: dict[str, Floats]) -> list[Mesh]:
    """Each with the keys that move it."""
    vertices, quads = np.unique(source.parts["helper-tongue"][..., 0], return_inverse=True)
    finer, quads = subdivide(quads.reshape(-1, 4))
    keys = {name: finer @ offsets[vertices] for name, offsets in units.items() if offsets[vertices].any()}
    tongue = replace(_painted(finer @ source.vertices[vertices], quads, _TONGUE), keys=keys, name="Tongue")
    return [*(_teeth(source, units, jaw) for jaw in _WIDTHS), tongue]


def _teeth(source: MakeHuman, units: dict[str, Floats], jaw: str) -> Mesh:
    grid = _grid(source.parts[f"helper-{jaw}-teeth"][..., 0])
    band = source.vertices[grid]
    if abs(band[0, 0, 0]) < abs(band[-1, 0, 0]):  # the outer rows come first
        band = band[::-1]
    arch = np.r_[0, np.cumsum(length(np.diff(band[2], axis=0)))]
    widths = np.r_[_WIDTHS[jaw][::-1], _WIDTHS[jaw]]
    ends = np.r_[0, np.cumsum(widths)] * arch[-1] / widths.sum()
    parts = [_gum(band)]
    for start, end, edge in zip(ends, ends[1:], _EDGES[::-1] + _EDGES, strict=False):
        along = (start + end) / 2 + _SWELL * (end - start) * np.array([-0.5, 0.5])
        rows = np.array([[np.interp(along, arch, axis) for axis in row.T] for row in band])
        _, neck, bite, inner = rows.transpose(0, 2, 1)
        parts.append(_tooth(neck, bite, inner, edge))
    mesh, rest = joined(parts), source.vertices[grid.ravel()]
    moves = {name: offsets[grid.ravel()] for name, offsets in units.items() if name.startswith("jaw")}
    rigid = {name: procrustes(rest, rest + moved) for name, moved in moves.items() if moved.any()}
    keys = {name: pose(mesh.vertices) - mesh.vertices for name, pose in rigid.items()}
    return replace(mesh, keys=keys, name=f"{jaw.capitalize()} Teeth")


def _grid(quads: Ints) -> Ints:
    """(rows, columns) the vertices of a sheet of quads, which is longer than it is wide."""
    vertices, compact, uses = np.unique(quads, return_inverse=True, return_counts=True)
    compact = compact.reshape(-1, 4)
    links = np.ones(compact.size), (compact.ravel(), np.roll(compact, 1, axis=1).ravel())
    corners = np.flatnonzero(uses == 1)
    steps = shortest_path(csr_matrix(links), directed=False, unweighted=True, indices=corners).astype(int)
    beside = steps[0, corners].argsort()[1]
    width = steps[0, corners[beside]]
    grid = np.empty((width + 1, len(vertices) // (width + 1)), int)
    grid[(steps[0] - steps[beside] + width) // 2, (steps[0] + steps[beside] - width) // 2] = vertices
    return grid


def _gum(band: Floats) -> Mesh:
    top, neck, _, inner = band
    rows = np.array([top, neck + 0.12 * (band[2] - neck), (neck + inner) / 2, inner])
    index = np.arange(rows[..., 0].size).reshape(rows.shape[:2])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=2)
    finer, quads = subdivide(quads.reshape(-1, 4))
    return _painted(finer @ rows.reshape(-1, 3), quads, _GUM)


def _tooth(neck: Floats, edge: Floats, inner: Floats, thickness: float) -> Mesh:
    """Between the (2, 3) ends of its neck, of its biting edge, and of its neck on the tongue's side."""
    inward = 0.8 * (inner - neck) * np.array([1.0, 1, 0])
    root, tip = neck + _ROOT * (neck - edge), edge + 0.1 * (edge - neck)
    proud = -0.0008 * unit(inward)
    box = np.concatenate([root + proud, root + inward, tip + proud, tip + thickness * inward])
    # Cutting the box before rounding it leaves a tooth squarer than an egg.
    finer, quads = subdivide(_BOX)
    flat = (finer >= finer.max(axis=1).toarray() - 1e-9).astype(float)
    cut = (flat @ box) / np.asarray(flat.sum(axis=1))
    finer, quads = subdivide(quads)
    return _painted(finer @ cut, quads, _ENAMEL)


def _painted(vertices: Floats, quads: Ints, colour: tuple[float, ...]) -> Mesh:
    """With its faces turned outward."""
    spread = vertices - vertices.mean(axis=0)
    outward = np.linalg.det(spread[quads[:, :3]]).sum() > 0
    colours = np.tile(colour, (len(vertices), 1))
    return Mesh.from_faces(vertices, quads if outward else quads[:, ::-1], colours=colours)
