"""What a reference carries, put on a target's own vertices and polygons."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, Progress, batches, length, silent, sum_by, unit, within
from ..errors import InputError
from ..geometry.closest import Locator
from ..geometry.cloud import kd_tree
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.surface import weld
from .assembly import Assembly, Rigged
from .binding import ABOVE, Binding
from .seams import carried_uvs

AT_ONCE = 20_000_000  # numbers that are filled in together
STILL = 1e-6  # diameters


@dataclass(frozen=True, eq=False)
class Layers:
    """Data on one mesh, by name."""

    keys: dict[str, Floats] = field(default_factory=dict)  # (n, 3) offsets
    groups: dict[str, Floats] = field(default_factory=dict)  # (n,) weights
    colours: dict[str, Floats] = field(default_factory=dict)  # (n, channels)
    uvs: dict[str, Floats] = field(default_factory=dict)  # (c, 2)
    landmarks: Landmarks | None = None


def transfer_layers(
    reference: Mesh, fitted: Floats, target: Mesh, layers: Layers, progress: Progress = silent
) -> Layers:
    """The reference's `layers` on the target, on which its vertices lie at `fitted` (n, 3)."""
    _check(reference, target, layers)
    progress("Binding the target", 0)
    rig = Assembly(Rigged(reference, layers.keys), fitted)
    carrier = _Carrier(rig, replace(target, vertices=rig.from_unit.inverse()(target.vertices)))
    keys = carrier.values(rig.keys(within(progress, 0.2, 0.8)), fading=True)
    for offsets in keys.values():
        offsets[length(offsets) < STILL * rig.from_unit.scale] = 0
    progress("Carrying layers", 0.9)
    marks = layers.landmarks
    return Layers(
        keys,
        carrier.values(layers.groups),
        carrier.values(layers.colours),
        carrier.uvs(layers.uvs),
        marks and Landmarks(rig.from_unit(carrier.points(rig.to_unit(marks.points))), marks.names),
    )


class _Carrier:
    """`mesh` is the target, in the assembly's diameters."""

    def __init__(self, rig: Assembly, mesh: Mesh) -> None:
        shape, reference = rig.shape, rig.members[0].mesh
        self._mesh, self._rest = mesh, shape.surface
        source, target = shape.surface.moved_to(shape.vertices), weld(mesh)
        first = source.triangles[:, 0]
        self._binding = Binding(
            source, target, [kind[first] for kind in (shape.skin, shape.solid, shape.sheets)]
        )

        corners = reference.triangle_corners[source.source_triangle]
        turned = source.of_vertex[reference.corners[corners[:, 0]]] != first
        self._corners: Ints = np.where(turned[:, None], corners[:, ::-1], corners)
        places = self._binding.places
        columns = reference.corners[self._corners[places.triangle]].ravel()
        entries = places.shares.ravel(), columns, 3 * np.arange(len(places) + 1)
        self._blend = csr_matrix(entries, (len(places), len(reference.vertices)))
        self._row = target.of_vertex.copy()
        self._row[self._row < 0] = kd_tree(target.vertices).query(
            np.nan_to_num(mesh.vertices[self._row < 0])
        )[1]

    def values(self, layers: dict[str, Floats], *, fading: bool = False) -> dict[str, Floats]:
        carried: dict[str, Floats] = {}
        for some in batches(len(layers), 1 + AT_ONCE // (3 * len(self._row))):
            if not (names := list(layers)[some]):
                break
            tables = [layers[name].reshape(len(layers[name]), -1) for name in names]
            found = self._binding.spread(self._blend @ np.hstack(tables))
            found = (found * self._binding.liveliness[:, None] if fading else found).astype(np.float32)
            columns = np.split(found, np.cumsum([table.shape[1] for table in tables])[:-1], axis=1)
            for name, column in zip(names, columns, strict=True):
                carried[name] = column[self._row].reshape(-1, *layers[name].shape[1:])
        return carried

    def uvs(self, layers: dict[str, Floats]) -> dict[str, Floats]:
        if not layers:
            return {}
        binding, sizes, row = self._binding, self._mesh.face_sizes, self._row[self._mesh.corners]
        mesh = replace(self._mesh, vertices=binding.target.vertices[self._row])
        face = np.repeat(np.arange(len(sizes)), sizes)
        # Between its corners' places a face's middle finds their side, where the target's own might not.
        feet = binding.places.blend(binding.source) @ binding.source.vertices
        middles = sum_by(face, feet[row], len(sizes)) / sizes[:, None]
        normals = unit(sum_by(face, binding.target.normals[row], len(sizes)))
        at_faces = binding.closest(middles, normals, binding.kind[row[np.cumsum(sizes) - 1]])
        return {
            name: carried_uvs(binding.source, uvs[self._corners], mesh, row, binding.places, at_faces)
            for name, uvs in layers.items()
        }

    def points(self, points: Floats) -> Floats:
        """Points of the reference on the target. Those that it does not show become missing."""
        given, target = np.isfinite(points).all(axis=1), self._binding.target
        blend = Locator(self._rest).closest(points[given]).blend(self._rest)
        fitted, normals = blend @ self._binding.source.vertices, unit(blend @ self._binding.source.normals)
        found = Locator(target).closest(fitted, normals).blend(target) @ target.vertices
        moved = np.full(points.shape, np.nan)
        moved[given] = np.where(length(found - fitted)[:, None] < ABOVE / 2, found, np.nan)
        return moved


def _check(reference: Mesh, target: Mesh, layers: Layers) -> None:
    if not len(target.face_sizes):
        raise InputError(f"{target.name}: it has no faces to transfer to")
    for name, values in [*layers.groups.items(), *layers.colours.items()]:
        if len(values) != len(reference.vertices):
            raise InputError(f"{reference.name}: '{name}' needs a value for each vertex")
    for name, uvs in layers.uvs.items():
        if uvs.shape != (len(reference.corners), 2):
            raise InputError(f"{reference.name}: '{name}' needs a UV for each polygon corner")
