"""A second fit of lips, lids and what lies between them, at their own scale and in the expression found."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix, diags, identity, vstack

from ...arrays import Floats, Ints, length, sum_by
from ...features.fields import OF_SHAPE, Fields
from ...geometry.cloud import kd_tree
from ...geometry.mesh import Mesh
from ...geometry.sampling import vertex_colours
from ...geometry.similarity import Similarity
from ...geometry.smoothing import along
from ...geometry.surface import Surface, label_components
from ...model.model import Model, Tuning
from ...model.template import Template
from ...threads import beside
from ..deformations.base import pose_of
from ..deformations.modes import Expression
from ..matching import Attempt, Pairs
from ..optimiser import Optimiser
from ..scan import Scan
from ..setup import Setup
from ..stages import CLOSE_UP
from .keys import Keys

STRAINED = 0.5  # by how much of its length the keys together must change an edge, for a place to be busy
LEAST_BUSY = 20  # vertices
# As shares of the busy places' extent: the zone around them, its rim, and how far in a lining may come to show.
MARGIN, RIM, LINING = 0.13, 0.06, 0.035
DIAMETER = 0.8  # of that extent, which the close-up takes for a diameter
LEAST_ZOOM = 1.25
TUNING = Tuning().scaled("amplitudes", True, 1.6).scaled("trust", OF_SHAPE, 1.5)
FIRMNESS = 4.0  # on the keys' prior, since finer samples are not as much more evidence as they are more
DARK, EDGE = 0.35, 0.14  # of the skin over an opening: its brightness, and where that starts from the edge


class CloseUp:
    """The zone of one reference, as a mesh whose openings are closed as a scanner closes them."""

    def __init__(self, setup: Setup, busy: Floats) -> None:
        self._setup, template = setup, setup.template
        surface, extent = template.surface, float(length(np.ptp(busy, axis=0)))
        self._diameter = DIAMETER * extent
        gaps = kd_tree(busy).query(surface.vertices, distance_upper_bound=MARGIN * extent)[0]
        inside = np.isfinite(gaps)[surface.triangles].all(axis=1)
        self._vertices = np.unique(surface.triangles[inside])
        outside = np.unique(surface.triangles[~inside])
        self.share: Floats = np.minimum(along(surface, outside) / (RIM * extent), 1) * np.isfinite(gaps)
        self._spread, self._triangles = _capped(surface, inside, self._vertices)
        hidden = along(surface, np.flatnonzero(template.matched > 0.5)) > LINING * extent
        self._exclude = self._spread @ np.maximum(hidden & ~template.loose, template.unwanted)
        self._colours = colours = vertex_colours(template.mesh)
        if colours is not None:
            self._colours = self._spread @ colours[surface.source]
            self._colours[len(self._vertices) :] *= DARK
        offsets = setup.keys.offsets
        self._offsets = (self._spread @ offsets.reshape(len(offsets), -1)).astype(np.float32)

    @classmethod
    def of(cls, setup: Setup) -> "CloseUp | None":
        """None if the keys open and shut nothing, or if that is too large to be seen more closely."""
        surface, keys = setup.template.surface, setup.keys
        if not len(keys):
            return None
        one, other = surface.edges.T
        changes = (keys.offsets[one] - keys.offsets[other])[:, :, keys.usual]
        sums = np.c_[np.einsum("edk,edk->e", changes, changes), length(surface.vertices[one] - surface.vertices[other]) ** 2]
        change, size = (sum_by(one, sums, len(surface.vertices)) + sum_by(other, sums, len(surface.vertices))).T
        busy = surface.vertices[(change > STRAINED**2 * size) & (setup.template.matched > 0.5)]
        if len(busy) < LEAST_BUSY or DIAMETER * LEAST_ZOOM * length(np.ptp(busy, axis=0)) > 1:
            return None
        return cls(setup, busy)

    def fitted(self, start: Floats, attempt: Attempt, scan: Scan) -> tuple[Floats, Optimiser, Attempt]:
        """(m, 3) vertices, from those at `start`. Both are before the attempt's pose."""
        setup, pose = self._setup, attempt.frame.after(pose_of(attempt.state))
        mesh = Mesh.from_faces(self._spread @ start, self._triangles, colours=self._colours)
        template = Template(mesh, self._exclude, diameter=self._diameter)
        frame = pose.after(template.to_unit.inverse())
        reach = 1.2 * float(length(template.surface.vertices).max())
        fields = beside(lambda: Fields(scan.cloud(frame.inverse(), reach)))
        source, names = template.surface.source, setup.keys.names
        offsets = self._offsets[source].reshape(len(source), 3, -1) * np.float32(template.to_unit.scale)
        keys = Keys(names, offsets, attempt.state.values[Expression], FIRMNESS)
        model = replace(Model.from_mesh(mesh), tuning=TUNING)
        optimiser = Optimiser(Setup(model, template, setup.settings, keys=keys), CLOSE_UP)
        closer = optimiser.start(fields(), frame)
        closer = optimiser.advanced(replace(closer, present=closer.present & attempt.present))
        found = template.to_unit.inverse().after(pose_of(closer.state))(optimiser.surface(closer.state).vertices)
        vertices, rows = start.copy(), template.surface.of_vertex[: len(self._vertices)]
        vertices[self._vertices[rows >= 0]] = found[rows[rows >= 0]]
        return vertices, optimiser, closer


def _capped(surface: Surface, inside: Floats, vertices: Ints) -> tuple[csr_matrix, Ints]:
    """The chosen triangles and a skin over each hole among them, and its vertices from the surface's."""
    index = np.full(len(surface.vertices), -1)
    index[vertices] = np.arange(len(vertices))
    edges = surface.half_edges.boundary
    starts, ends = surface.triangles.ravel()[edges], surface.triangles[:, [1, 2, 0]].ravel()[edges]
    loops = label_components(np.c_[starts, ends], len(index))[starts]
    rows, triangles, count = [surface.picking(vertices)], [index[surface.triangles[inside]]], len(vertices)
    main = surface.components[starts] == np.bincount(surface.components, surface.vertex_areas).argmax()
    for loop in np.setdiff1d(loops, loops[~inside[edges // 3] | ~main]):
        one, other = starts[loops == loop], ends[loops == loop]
        ring, size = np.zeros(len(index), int), len(one)
        ring[one] = count + np.arange(size)
        if not ring[other].all():
            continue
        inward = np.r_[(1 - EDGE) * np.eye(size) + EDGE / size, np.full((1, size), 1 / size)]
        rows.append(csr_matrix(inward) @ surface.picking(one))
        a, b, c, d = index[one], index[other], ring[one], ring[other]
        triangles += [np.c_[b, a, c], np.c_[b, c, d], np.c_[d, c, np.full(size, count + size)]]
        count += size + 1
    return vstack(rows, format="csr"), np.concatenate(triangles)
