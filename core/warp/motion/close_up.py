"""A second fit of lips, lids and what lies between them, at their own scale and in the expression found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix, diags

from ...arrays import Bools, Floats, length
from ...features.fields import OF_SHAPE, Fields
from ...geometry.cloud import kd_tree
from ...geometry.mesh import Mesh
from ...geometry.openings import capped
from ...geometry.sampling import vertex_colours
from ...geometry.similarity import Similarity
from ...geometry.smoothing import along
from ...geometry.solids import scannable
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
from .keys import FAR, Keys
from .lids import SWEEP, Mismatch, is_lid

STRAINED = 0.5  # by how much of its length the keys together must change an edge, for a place to be busy
LEAST_BUSY = 20  # vertices
# As shares of the busy places' extent: the zone around them, its rim, and the lining that may come to show.
MARGIN, RIM, LINING = 0.13, 0.06, 0.035
DIAMETER = 0.8  # of that extent, which the close-up takes for a diameter
LEAST_ZOOM, MOST_ZOOM = 1.15, 4.0
TUNING = Tuning().scaled("amplitudes", True, 1.6).scaled("trust", OF_SHAPE, 1.5)
FIRMNESS = 2.5  # on the keys' prior, since finer samples are not as much more evidence as they are more
LID, LID_EDGE = 0.25, 0.75  # of the farthest that a blink moves anything: a lid, and its edge
LIKELIER = 0.85  # on the mismatch of a shut lid, once the target has shown one
SHUT = 0.5, 0.9  # the weights that are tried
BOLDER, WORTH = 2.5, 0.01  # a factor on the weights that is tried too, if it moves so many diameters
DARK = 0.35  # the brightness of the skin over an opening


@dataclass(frozen=True, eq=False)
class Closer:
    """What a close-up has found, at the template's vertices."""

    vertices: Floats  # (m, 3)
    share: Floats  # (m,) 0 to 1: how far they count
    weights: Floats  # (k,) of the keys
    mismatch: Mismatch


class CloseUp:
    """Of one reference. A lid that is open has nothing to draw it shut, so shut ones are tried as well."""

    def __init__(self, setup: Setup, busy: Bools) -> None:
        self._keys, vertices = setup.keys, setup.template.surface.vertices
        extent = float(length(np.ptp(vertices[busy], axis=0)))
        self._face = _Zone(setup, busy, extent)
        travel = self._keys.travel * (setup.template.matched > 0.5)[:, None]
        lids = [
            key for key in np.flatnonzero(self._keys.lids) if np.count_nonzero(travel[:, key]) > LEAST_BUSY
        ]
        shares = np.array([travel[:, key] / travel[:, key].max() for key in lids])
        self._eyes = _Zone(setup, (shares > LID).any(axis=0), extent) if lids else None
        # Each lid's edge, and the side of the face that is its own.
        gaps = np.array([length(vertices - vertices[each > LID_EDGE].mean(axis=0)) for each in shares])
        self._lids = {
            key: (own > LID_EDGE, gap <= gaps.min(axis=0))
            for key, own, gap in zip(lids, shares, gaps, strict=True)
        }

    @classmethod
    def of(cls, setup: Setup) -> "CloseUp | None":
        """None if the keys open and shut nothing, or if that is too large to be seen more closely."""
        surface, keys = setup.template.surface, setup.keys
        if not len(keys):
            return None
        busy = (keys.busy(surface) > STRAINED) & (setup.template.matched > 0.5)
        if (
            busy.sum() < LEAST_BUSY
            or DIAMETER * LEAST_ZOOM * length(np.ptp(surface.vertices[busy], axis=0)) > 1
        ):
            return None
        return cls(setup, busy)

    def fitted(self, start: Floats, attempt: Attempt, scan: Scan, still: Bools) -> Closer:
        """From the vertices at `start`, which are before the attempt's pose. `still` (k,) keys stay at 0."""
        keys, face, weights = self._keys, self._face, attempt.state.values[Expression]
        start, weights = start - keys.moves(weights * still), weights * ~still
        outward = Similarity(scale=face.diameter, shift=start[face.share > 0].mean(axis=0))
        frame = attempt.frame.after(pose_of(attempt.state)).after(outward)
        reach = 1.2 * float(length(outward.inverse()(start[face.share > 0])).max())
        fields = beside(lambda: Fields(scan.cloud(frame.inverse(), reach)))

        def fitted(zone: _Zone, lids: float | None) -> Closer:
            own = weights if lids is None else np.where(keys.lids, np.float32(lids), weights)
            held = still | (keys.lids & (lids is not None))
            return zone.fitted(start + keys.moves(own - weights), own, held, attempt, fields, outward)

        ways = {key: self._way(start, weights, key) for key in self._lids}
        ways = {
            key: way for key, way in ways.items() if is_lid(fields().pyramid.finest, outward.inverse()(way))
        }
        shut = [beside(partial(fitted, self._eyes, each)) for each in SHUT] if self._eyes and ways else []
        found = free = fitted(face, None)
        others = [each() for each in shut]
        for key, way in ways.items():
            costs = [each.mismatch.along(way[1:-1].reshape(-1, 3)) for each in (free, *others)]
            if LIKELIER * min(costs[1:]) < costs[0]:
                best = others[np.argmin(costs[1:])]
                share = best.share * self._lids[key][1]
                vertices = found.vertices + share[:, None] * (best.vertices - found.vertices)
                near = share @ keys.travel > keys.travel.sum(axis=0) / 2
                found = replace(found, vertices=vertices, weights=np.where(near, best.weights, found.weights))
        return found

    def _way(self, start: Floats, weights: Floats, key: int) -> Floats:
        """(SWEEP, e, 3) the edge of a lid, from open to shut."""
        edge = self._lids[key][0]
        return (
            start[edge] + np.subtract(SWEEP, weights[key])[:, None, None] * self._keys.offsets[edge, :, key]
        )


class _Zone:
    """The surroundings of some vertices, as a mesh whose openings are closed as a scanner closes them."""

    def __init__(self, setup: Setup, busy: Bools, extent: float) -> None:
        self._setup, template, surface = setup, setup.template, setup.template.surface
        self.diameter = max(DIAMETER * extent, 1 / MOST_ZOOM)
        points = surface.vertices
        gaps = kd_tree(points[busy]).query(points, distance_upper_bound=MARGIN * extent)[0]
        shown = scannable(surface, ~template.loose, template.matched > 0)
        inside = (np.isfinite(gaps) & shown)[surface.triangles].all(axis=1)
        self._vertices = np.unique(surface.triangles[inside])
        outside = np.unique(surface.triangles[~inside])
        self.share: Floats = np.minimum(along(surface, outside) / (RIM * extent), 1) * np.isfinite(gaps)
        self._spread, self._triangles = capped(surface, inside, self._vertices)
        hidden = along(surface, np.flatnonzero(template.matched > 0.5)) > LINING * extent
        self._exclude = self._spread @ np.maximum(hidden & ~template.loose, template.unwanted)
        self._colours = colours = vertex_colours(template.mesh)
        if colours is not None:
            self._colours = self._spread @ colours[surface.source]
            self._colours[len(self._vertices) :] *= DARK
        offsets = setup.keys.offsets / np.float32(self.diameter)
        self._offsets = (self._spread @ offsets.reshape(len(offsets), -1)).astype(np.float32)

    def fitted(
        self,
        start: Floats,
        weights: Floats,
        held: Bools,
        attempt: Attempt,
        fields: Callable[[], Fields],
        outward: Similarity,
    ) -> Closer:
        """`fields` gives the target's, in the frame that `outward` takes to that of `start`."""
        mesh = Mesh.from_faces(self._spread @ start, self._triangles, colours=self._colours)
        template = Template(mesh, self._exclude, to_unit=outward.inverse())
        offsets = self._offsets[template.surface.source].reshape(-1, 3, len(weights)) * ~held
        keys = Keys(self._setup.keys.names, offsets, weights, FIRMNESS)
        model = replace(Model.from_mesh(mesh), tuning=TUNING)
        optimiser = Optimiser(Setup(model, template, self._setup.settings, keys=keys), CLOSE_UP)
        frame = attempt.frame.after(pose_of(attempt.state)).after(outward)
        closer = optimiser.start(fields(), frame, self._marked(optimiser.setup, attempt.markers))
        closer = replace(closer, present=closer.present & attempt.present)
        rivals = [closer.state.with_values({Expression: each}) for each in self._bolder(weights, held)]
        closer = optimiser.advanced(optimiser.raced(closer, rivals, CLOSE_UP.trial))
        found = outward.after(pose_of(closer.state))(optimiser.surface(closer.state).vertices)
        vertices, rows = start.copy(), template.surface.of_vertex[: len(self._vertices)]
        vertices[self._vertices[rows >= 0]] = found[rows[rows >= 0]]
        weights = np.where(held, weights, closer.state.values[Expression])
        return Closer(vertices, self.share, weights, Mismatch.of(closer, outward))

    def _bolder(self, weights: Floats, held: Bools) -> list[Floats]:
        """Coarse features understate an expression, which may leave the mouth's corners out of reach."""
        keys = self._setup.keys
        reach = keys.travel.max(axis=0)
        bolder = np.maximum(np.minimum(BOLDER * weights, 1), keys.aside(weights))
        bolder = np.where(held | (reach > FAR), weights, bolder)
        return [bolder] if (reach * (bolder - weights)).max() > WORTH and not (held & keys.lids).any() else []

    def _marked(self, setup: Setup, markers: Pairs | None) -> Pairs | None:
        """Those of the markers that lie within the zone, tied to its own surface."""
        if markers is None or markers.probes.interpolation is None:
            return None
        surface, feet = setup.template.surface, markers.probes.interpolation
        within = feet @ (self.share > 0) > 0.999
        if not within.any():
            return None
        columns = self._vertices[np.minimum(surface.source, len(self._vertices) - 1)]
        feet = csr_matrix(feet[within][:, columns] @ diags(1.0 * (surface.source < len(self._vertices))))
        return Pairs(setup.probes(feet @ surface.vertices, feet), markers.goals[within], None)
