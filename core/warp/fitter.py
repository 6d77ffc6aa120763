"""The whole of one fit: pose, smooth warp, relief and verdict."""

from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from ..arrays import Floats, Progress, silent
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.extension import Scaffold
from ..geometry.landmarks import Markers
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity, procrustes
from ..geometry.surface import Surface
from ..model.model import Model
from ..model.template import Template
from ..threads import beside
from .alignment import Aligner, Start, Stepped
from .anchors import Anchors
from .damage import Damage
from .deformer import Deformer
from .fit import Fit, Watch
from .measures import disagreement, measure, vertex_confidence
from .relief import Relief
from .scan import Scan
from .search import Search
from .settings import Settings
from .step import State
from .stray_markers import fixes_pose, stray_pair
from .verdict import judge
from .warp import Warp

MARKER_ERROR = 0.003  # diameters; people place a marker to within a millimetre or so on a head
MOST_MARKERS = 2000
PIN_ERROR, MOST_PINS = 0.001, 500
UNSEEN = 0.15  # belief below which a vertex counts as unseen


class Fitter:
    """Fits a model whose mesh has the topology of `reference`, the shape that results are relative to."""

    def __init__(
        self,
        model: Model,
        reference: Mesh,
        settings: Settings,
        exclude: Floats | None = None,
        pin: Floats | None = None,
        zoom: float = 1,
    ) -> None:
        self.reference, self.settings = reference, settings
        pin = None if pin is None or not pin.any() else np.clip(pin, 0, 1)
        unmatched = [weights for weights in (exclude, pin) if weights is not None]
        self.template = template = Template(
            model.mesh, np.max(unmatched, axis=0) if unmatched else None, zoom
        )
        surface = template.surface
        self._basis = template.scaffold
        if reference is not model.mesh:
            self._basis = Scaffold(surface.moved_to(template.to_unit(reference.vertices[surface.source])))
        deformer = beside(lambda: Deformer(model, template, settings))
        search = Search(template.skin)
        self._flow = None
        if settings.method == "flow":
            from ..flow.flow import Flow  # late, since it loads more of scipy

            self._flow = Flow(template)
        self._damage = Damage(surface)
        self._relief = Relief(template, self._damage, settings)
        self._deformer = deformer()
        self._aligner = Aligner(self._deformer, search)
        self._pin = None if pin is None else pin[surface.source]
        self._pins = [] if self._pin is None else [self._pin_anchors(self._pin)]

    def fit(
        self,
        scan: Scan,
        markers: Markers | None = None,
        progress: Progress = silent,
        watch: Watch | None = None,
    ) -> Fit:
        steps = count(1)

        def stepped(frame: Similarity, state: State) -> None:
            progress("Warping", 0.8 * (1 - 0.9 ** next(steps)))  # how many steps it takes is not known
            if watch:
                surface = self._deformer.surface(state)
                watch(frame(state.pose(surface.vertices))[surface.of_vertex])

        start, notes = self._start(scan, markers, stepped)
        reader = beside(partial(self._relief.reader, start.cloud))
        if self._flow:
            # The attempt only chose among the rigid poses, and serves the verdict.
            within, smooth = Similarity(), self._flow.onto(start.cloud)
        else:
            start = replace(start, attempt=self._deformer.finish(start.attempt))
            within, smooth = start.attempt.state.pose, self._deformer.surface(start.attempt.state)
        clutter = self._deformer.clutter_at_vertices(start.attempt)
        progress("Fitting detail", 0.8)
        pose, basis = start.frame.after(within), self._basis.surface
        surface, contact = self._relief.settle(
            self._pinned(smooth, pose), reader(), within, clutter, self._pin
        )
        surface = self._pinned(surface, pose)

        warp = Warp(self.template.to_unit, self._basis, surface.vertices - basis.vertices, pose)
        vertices = warp.move_vertices(self.reference.vertices)
        stretch = self._damage.at_vertices(surface)
        measures = measure(self._deformer, start, self._damage, surface, contact)
        if self._flow:
            measures["disagreement"] = disagreement(self._deformer, start, surface, contact)
        # A vertex that no face uses takes the last entry: it is unseen, and follows undamaged.
        index = basis.of_vertex
        return Fit(
            vertices,
            self._in_place(vertices, surface, pose),
            warp,
            judge(measures),
            (*scan.notes, *notes),
            distance=np.append(contact.gap * pose.scale, 0)[index],
            stretch=np.append(stretch, 1)[index],
            confidence=np.append(vertex_confidence(contact, stretch), 0)[index],
            unseen=np.append(contact.belief < UNSEEN, True)[index],
        )

    def importance(self, points: Floats) -> Floats:
        matcher = self._deformer.matchers[1]
        feet = matcher.samples.blend @ self._basis.surface.vertices
        gaps, near = kd_tree(feet).query(self.template.to_unit(points), 6)
        nearness = (gaps[:, -1:] - gaps + 1e-9) ** 2
        firmness = matcher.importance(self.template.fields)[near]
        return np.einsum("qk,qkf->qf", nearness / nearness.sum(axis=1, keepdims=True), firmness)

    def _start(self, scan: Scan, markers: Markers | None, stepped: Stepped) -> tuple[Start, list[str]]:
        given, anchors, notes = self.template.to_unit.inverse(), list(self._pins), []
        frame = given if self.settings.keep_placement else None
        if markers is not None and len(markers.names):
            ours, theirs = self.template.to_unit(markers.reference), markers.target
            if len(ours) > MOST_MARKERS or not np.isfinite([ours, theirs]).all():
                raise InputError(f"Markers must be at most {MOST_MARKERS} pairs of finite points")
            if stray := stray_pair(ours, theirs):
                pair, overruled = stray
                outcome = "was left out" if overruled else "was used, but check it"
                notes.append(f"Marker {markers.names[pair]} disagrees with the others and {outcome}")
                if overruled:
                    ours, theirs = np.delete(ours, pair, axis=0), np.delete(theirs, pair, axis=0)
            leading = fixes_pose(ours, theirs)
            anchors.append(self._marker_anchors(ours, theirs, leading))
            if frame is None and leading:
                frame = procrustes(ours, theirs)
        start = (
            self._aligner.best(scan, given, anchors, stepped)
            if frame is None
            else self._aligner.at(scan, frame, anchors, stepped)
        )
        return start, notes

    def _marker_anchors(self, ours: Floats, theirs: Floats, leading: bool) -> Anchors:
        basis = self._basis.surface
        blend = self._basis.locator.closest(ours).blend(basis)
        on_mean = ours + blend @ (self.template.surface.vertices - basis.vertices)
        rows = self._deformer.prior.rows(on_mean, blend)
        return Anchors(rows, theirs, np.full(len(ours), MARKER_ERROR**-2), are_markers=True, lead=leading)

    def _pin_anchors(self, pin: Floats) -> Anchors:
        surface, pinned = self.template.surface, np.flatnonzero(pin > 0)
        pinned = pinned[:: 1 + len(pinned) // MOST_PINS]
        rows = self._deformer.prior.rows(surface.vertices[pinned], surface.picking(pinned))
        goals, fixed = self._basis.surface.vertices[pinned], self.settings.keep_placement
        goals = self.template.to_unit.inverse()(goals) if fixed else goals
        return Anchors(rows, goals, pin[pinned] ** 4 / PIN_ERROR**2, on_target=fixed)

    def _pinned(self, surface: Surface, pose: Similarity) -> Surface:
        """With pinned vertices exactly at home, which the solver's terms only come close to."""
        if self._pin is None:
            return surface
        home = self._basis.surface.vertices
        if self.settings.keep_placement:
            home = pose.inverse()(self.template.to_unit.inverse()(home))
        return surface.moved_to(surface.vertices + self._pin[:, None] * (home - surface.vertices))

    def _in_place(self, vertices: Floats, surface: Surface, pose: Similarity) -> Floats:
        if self.settings.keep_placement:
            return vertices
        basis, unposed = self._basis.surface, pose.inverse()(vertices)
        if self._pin is None:
            unposed = procrustes(basis.vertices, surface.vertices, basis.vertex_areas).inverse()(unposed)
        return self.template.to_unit.inverse()(unposed)
