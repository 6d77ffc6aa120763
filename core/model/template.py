"""A reference mesh made ready for matching: welded, at unit size, and sampled at each scale."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, identity, vstack

from ..arrays import Bools, Floats, unit
from ..errors import InputError
from ..features.fields import FEATURES, Fields
from ..features.pyramid import FINEST, SPACINGS
from ..geometry.cloud import Cloud, exposed, kd_tree
from ..geometry.mesh import Mesh
from ..geometry.rbf import RBFBasis
from ..geometry.sampling import as_cloud, cloud_colours, fill
from ..geometry.similarity import Similarity, unit_frame
from ..geometry.surface import Surface, weld
from ..threads import beside

MAX_REFERENCE_VERTICES = 2_000_000
# The samplings that a model has statistics for. For each: the pyramid level it reads, and the share of the
# surface sampled at that level's full density. The rest, which has less to tell, is sampled coarser.
SAMPLINGS = ((1, 0.3), (2, 0.15), (3, 0.1))
OFF_SURFACE = 4  # one sample in this many lies off the surface
FOLLOWED = 6  # vertices whose mean a loose part's vertex takes
SMALL_COMPONENT = 0.02  # share of the area below which a connected component only follows


@dataclass(frozen=True, eq=False)
class Samples:
    """Points on and off the surface at which features are compared."""

    level: int
    interpolation: csr_matrix  # (q, m) their feet, from the surface's vertices
    heights: Floats  # (q,) above those feet
    areas: Floats  # (q,)

    def on(self, surface: Surface) -> tuple[Floats, Floats]:
        """The points, and the normals at their feet, on any surface of the reference's topology."""
        normals = unit(self.interpolation @ surface.normals)
        return self.interpolation @ surface.vertices + self.heights[:, None] * normals, normals


class Template:
    """A reference ready for matching. Lengths are in diameters, about the centre of the matched part."""

    def __init__(
        self, mesh: Mesh, exclude: Floats | None = None, zoom: float = 1, to_unit: Similarity | None = None
    ) -> None:
        """`zoom` makes the diameter count as that many, and so every length of the solver finer.

        `to_unit` takes the place of the mesh's own centre and diameter.
        """
        check_reference(mesh)
        self.mesh = mesh
        given = weld(mesh)
        wanted = np.ones(len(given.vertices)) if exclude is None else 1 - np.clip(exclude[given.source], 0, 1)
        area = given.vertex_areas * wanted
        if not area.sum() > 1e-4 * given.vertex_areas.sum():
            raise InputError(f"{mesh.name}: all of it is excluded")
        self.unwanted: Floats = 1 - wanted  # (m,)
        self.to_unit = to_unit or Similarity(scale=zoom).after(unit_frame(given.vertices, area))
        self.surface = given.moved_to(self.to_unit(given.vertices))
        self.rbf = RBFBasis(self.surface)
        kernels = beside(lambda: self.rbf.at_vertices)
        self._filling = fill(self.surface, SPACINGS[FINEST])
        count, at_filling = len(given.vertices), self._filling[0].interpolation(self.surface)
        self._interpolation = vstack([identity(count), at_filling], format="csr")
        whole = self._cloud(mesh, self.surface)
        self._outer = exposed(whole, SPACINGS[FINEST])
        self.loose = self._loose(area)
        leaders, points = np.flatnonzero(~self.loose), self.surface.vertices
        nearest = range(1, min(FOLLOWED, len(leaders)) + 1)
        self._leaders = leaders[kd_tree(points[leaders]).query(points[self.loose], nearest)[1]]
        matched = self._outer * (self._interpolation @ (wanted * ~self.loose))
        if not matched @ whole.areas > 1e-3:
            raise InputError(f"{mesh.name}: none of its outer surface is left to match")
        self.matched: Floats = matched[:count]  # (m,) 0 where a vertex only follows
        self._sampled = np.flatnonzero(matched > 0)
        outer = whole[self._sampled]
        self.skin = Cloud(outer.points, outer.normals, outer.areas * matched[self._sampled], outer.values)
        cut = given.edges[np.diff(wanted[given.edges] > 0.5).ravel()]
        open_ends = given.triangles.ravel()[self.surface.half_edges.boundary]
        self._boundary = self.surface.vertices[np.r_[cut.ravel(), open_ends[~self.loose[open_ends]]]]
        self.fields = Fields(whole[self._outer])
        self.samplings = [self._samples(level, share) for level, share in SAMPLINGS]
        self.expected = [self._expected(samples) for samples in self.samplings]
        kernels()

    def to_boundary(self, points: Floats) -> Floats:
        """(q,) the distance to where the reference ends or is excluded; infinite if it is closed."""
        if not len(self._boundary):
            return np.full(len(points), np.inf)
        return kd_tree(self._boundary).query(points)[0]

    def followed(self, offsets: Floats) -> Floats:
        """(m, 3) offsets, with those of the loose components taken from the skin nearest to them."""
        offsets[self.loose] = offsets[self._leaders].mean(axis=1)
        return offsets

    def spread(self, spacing: float) -> csr_matrix:
        """(q, m) gives points about this far apart on all of the surface, from its vertices."""
        cells = as_cloud(self.surface, self._filling).cells(spacing)
        return self._interpolation[np.unique(cells, return_index=True)[1]]

    def fields_of(self, member: Mesh, surface: Surface) -> Fields:
        """The fields of a mesh of the same topology, whose aligned and welded form is `surface`."""
        return Fields(self._cloud(member, surface)[self._outer])

    def _expected(self, samples: Samples) -> Floats:
        points, normals = samples.on(self.surface)
        return self.fields.at(points, samples.level, normals).values

    def _cloud(self, mesh: Mesh, surface: Surface) -> Cloud:
        return as_cloud(surface, self._filling, cloud_colours(mesh, surface, self._filling[0]))

    def _loose(self, area: Floats) -> Bools:
        """(m,) the vertices of components that are small or mostly hidden, such as lashes and eyeballs."""
        components = self.surface.components
        in_view = np.bincount(components, area * self._outer[: len(components)])
        small = in_view < SMALL_COMPONENT * in_view.max()
        hidden = (in_view < np.bincount(components, area) / 2) & (in_view < in_view.max() / 4)
        flags: Bools = (small | hidden)[components]
        return flags

    def _samples(self, level: int, dense_share: float) -> Samples:
        skin, spacing = self.skin, SPACINGS[level]
        fine, coarse = skin.cells(spacing), skin.cells(2 * spacing)
        middles = skin.merged(skin.averaging(coarse))
        change = self.fields.at(middles.points, level, middles.normals).gradients[:, :, 1:]
        scales = np.array([0.1] * 3 + [feature.generic for feature in FEATURES])
        rank = np.argsort(np.argsort(-((change / scales) ** 2).sum(axis=(1, 2)))) / len(middles)
        labels = np.where(rank[coarse] < dense_share, 3 * fine, 3 * coarse + 1)
        if level == FINEST:
            labels = np.where(rank[coarse] < 0.5, labels, 3 * skin.cells(4 * spacing) + 2)
        labels = np.unique(labels, return_inverse=True)[1]
        cells = skin.merged(skin.averaging(labels))
        off_centre = ((skin.points - cells.points[labels]) ** 2).sum(axis=1)
        order = np.argsort(-off_centre, kind="stable")
        chosen = np.empty(len(cells), np.intp)
        chosen[labels[order]] = order
        turn = np.arange(len(cells)) % (2 * OFF_SURFACE)
        heights = spacing / 2 * ((turn == 0) * 1.0 - (turn == OFF_SURFACE))
        return Samples(level, self._interpolation[self._sampled[chosen]], heights, cells.areas)


def check_reference(mesh: Mesh) -> None:
    if len(mesh.vertices) > MAX_REFERENCE_VERTICES:
        raise InputError(f"{mesh.name}: a reference can have {MAX_REFERENCE_VERTICES:,} vertices at most")
    if len(bad := np.flatnonzero(~np.isfinite(mesh.vertices).all(axis=1))):
        raise InputError(f"{mesh.name}: {len(bad)} vertices are NaN or infinite (the first is {bad[0]})")
    if not len(mesh.face_sizes):
        raise InputError(f"{mesh.name}: a reference needs faces; only a target can be a point cloud")
