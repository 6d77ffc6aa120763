"""A model's expressions on another mesh, so that its lips part at its own seam and its lids meet."""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, dot, length
from ...geometry.cloud import exposed, kd_tree
from ...geometry.mesh import Mesh
from ...geometry.openings import capped
from ...geometry.sampling import Locator, as_cloud, fill
from ...geometry.smoothing import along, filled
from ...geometry.solids import find_solids, scannable
from ...geometry.surface import Surface, weld
from ...model.model import Model
from ..fit import Warp
from .keys import LIDS

# Lengths are in diameters.
CLOSE, ALIKE = 0.006, 0.5  # the gap, and the cosine between normals, of a vertex that has found its place
SEAM = 0.012  # from another side that moves otherwise, within which it may have landed on that one
PARTING = 0.03  # by how much a key must part two such sides
UNFOLDING = 3  # a lid that has gone one such part of the way has lost its folds
TOOTH = 0.13  # the most that one measures
DEEP = 0.04  # from any such vertex, beyond which one takes the nearest place whatever that is
BEYOND = 0.12  # from the model, at which motion has died away
SOME = 0.004  # between the points that find seams
FOLLOWED = 12  # vertices whose mean displacement a lid takes


def carried_keys(model: Model, warp: Warp, theirs: Surface) -> dict[str, Floats]:
    """(n, 3) offsets along the model's axes and in its unit. `warp` has put the model on that surface."""
    if not model.mesh.keys:
        return {}
    rest, fitted, scale = warp.rbf.surface, warp.surface, warp.to_unit.scale
    target = theirs.moved_to(warp.pose.inverse()(theirs.vertices))
    skin = _main(rest)
    offsets = np.stack([scale * each[rest.source] for each in model.mesh.keys.values()], axis=1, dtype="f4")
    lids = [index for index, name in enumerate(model.mesh.keys) if LIDS.search(name)]
    for index in lids:
        offsets[:, index] += _meeting(rest, warp.displacement, offsets[:, index], skin)
    table = offsets.reshape(len(offsets), -1)

    outer = replace(fitted, triangles=fitted.triangles[skin[fitted.triangles[:, 0]]])
    interpolation = Locator(outer).closest(target.vertices, target.normals).interpolation(outer)
    relief = target.vertices - interpolation @ fitted.vertices
    gaps, own_skin = length(relief), _main(target)
    sure = (gaps < CLOSE) & (dot(target.normals, interpolation @ fitted.normals) > ALIKE)
    sure &= interpolation @ _seams(fitted, offsets, skin) < 0.5
    moved = interpolation.astype(np.float32) @ table
    moved *= np.clip(2 - 2 * gaps / BEYOND, 0, 1).astype(np.float32)[:, None]
    # A shut lid is smooth, whatever folds this mesh's has when it is open.
    for index in lids:
        blink = moved[:, 3 * index : 3 * index + 3]
        blink -= np.minimum(UNFOLDING * length(blink) / (length(blink).max() + 1e-9), 1)[:, None] * relief
    if (sure := sure & own_skin).any():
        deep = np.isinf(along(target, np.flatnonzero(sure), DEEP))
        moved = filled(target, moved, sure | deep)
        _ride(model, warp, target, moved, own_skin, table)
    moved = np.r_[moved / scale, np.zeros((1, moved.shape[1]))].astype(np.float32)[theirs.of_vertex]
    return dict(zip(model.mesh.keys, moved.reshape(len(moved), -1, 3).transpose(1, 0, 2), strict=True))


def as_scanned(mesh: Mesh) -> Mesh:
    """What a scanner would see of it, less its colour: a base mesh's paint says little of its anatomy."""
    surface = weld(mesh)
    surface = surface.moved_to(surface.vertices / (diameter := surface.diameter))
    in_view, skin = _in_view(surface), _main(surface)
    kept = scannable(surface, skin, in_view & skin) & (along(surface, np.flatnonzero(in_view), DEEP) < np.inf)
    spread, triangles = capped(surface, kept[surface.triangles].all(axis=1), np.flatnonzero(kept))
    return Mesh.from_faces(diameter * (spread @ surface.vertices), triangles, name=mesh.name)


def _in_view(surface: Surface) -> Bools:
    return exposed(as_cloud(surface, fill(surface, SEAM)), SEAM)[: len(surface.vertices)]


def _main(surface: Surface) -> Bools:
    """(m,) the components that are large enough to be skin."""
    areas = np.bincount(surface.components, surface.vertex_areas)
    large: Bools = (areas > areas.max() / 8)[surface.components]
    return large


def _meeting(rest: Surface, displacement: Floats, blink: Floats, skin: Bools) -> Floats:
    """What a blink needs in order to end, on the fitted shape, at the place where it ended before."""
    moving, ground = np.flatnonzero(length(blink) > 1e-4), np.flatnonzero(skin)
    tree, change = kd_tree(rest.vertices[ground]), np.zeros_like(blink)
    before, after = (tree.query(rest.vertices[moving] + each, FOLLOWED)[1] for each in (0, blink[moving]))
    change[moving] = displacement[ground[after]].mean(axis=1) - displacement[ground[before]].mean(axis=1)
    return change


def _seams(surface: Surface, offsets: Floats, skin: Bools) -> Floats:
    """(m,) 1 near a side that some key takes far away, as the lips are."""
    widest = offsets[:, length(offsets).max(axis=0).argmax()]
    both = np.c_[surface.vertices, widest][skin]
    points, moves = np.split(both[np.unique(np.floor(both / SOME), axis=0, return_index=True)[1]], 2, axis=1)
    one, other = kd_tree(points).query_pairs(SOME, output_type="ndarray").T
    parted = points[one[length(moves[one] - moves[other]) > PARTING]]
    return np.isfinite(kd_tree(parted).query(surface.vertices, distance_upper_bound=SEAM)[0]) * 1.0


def _ride(model: Model, warp: Warp, target: Surface, moved: Floats, skin: Bools, table: Floats) -> None:
    """Eyeballs and teeth take the motion of the model's own, and lashes that of their skin."""
    loose, ours = np.flatnonzero(~skin), ~_main(warp.rbf.surface)
    moved[loose] = moved[skin][kd_tree(target.vertices[skin]).query(target.vertices[loose])[1]]
    points, values = [warp.surface.vertices[ours]], [table[ours]]
    for part in model.attachments if len(loose) else ():
        points.append(warp.pose.inverse()(warp.move(part.vertices)))
        keys = [part.keys.get(name, 0 * part.vertices) for name in model.mesh.keys]
        values.append(warp.to_unit.scale * np.concatenate(keys, axis=1))
    if not len(loose) or not sum(map(len, points)):
        return
    tree, motions = kd_tree(np.concatenate(points)), np.concatenate(values)
    for solid in find_solids(target, skin, skin & _in_view(target)):
        own, parts = target.vertices[solid.members], target.components[solid.members]
        # Teeth stand deeper or higher in one mesh than in another, by more than the jaws are apart.
        shift = (
            0
            if solid.ball or len(points) == 1
            else np.concatenate(points[1:]).mean(axis=0) - own.mean(axis=0)
        )
        nearest = tree.query(own + (shift if length(np.zeros(3) + shift) < TOOTH else 0))[1]
        moved[solid.members] = motions[nearest]
        # A tooth goes whole with the jaw that most of it is nearest to. Gums may hold both jaws in one piece.
        for part in np.unique(parts):
            if length(np.ptp(own[mine := parts == part], axis=0)) < TOOTH and not solid.ball:
                jaw = np.median(motions[nearest[mine]], axis=0)
                moved[solid.members[mine]] = jaw
