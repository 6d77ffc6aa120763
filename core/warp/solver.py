"""The one entry to fitting: from a target to its pose, smooth warp, detail and verdict."""

from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from .. import warp as package
from ..arrays import Floats, length
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.landmarks import Markers
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..model.components import Components
from ..model.model import Model
from ..model.template import Template
from ..progress import Progress, silent, within
from ..threads import beside
from .carry import carry
from .competition import best_trial
from .deformations.base import pose_of
from .detail import STRETCHED, DetailRefinement
from .fit import Fit, Warp, Watch
from .judging.covering import Covering
from .judging.doubt import Doubt
from .judging.measures import disagreement, marker_measures, measure, verdict_on
from .matching import Attempt
from .motion.carrying import as_scanned
from .motion.keys import LIDS, solved_keys
from .motion.person import Person
from .motion.refining import Refined, refined
from .motion.take import Take
from .motion.unmixing import Unmixed, unmixed
from .optimiser import Optimiser, Schedule
from .scan import Scan, check_weights
from .settings import DEFAULTS, Settings
from .setup import Setup
from .stages import SCHEDULE
from .starts.search import Search
from .starts.twins import Twins
from .terms.anchors import tied
from .verdict import Verdict

UNSEEN = 0.15  # inlier weight below which a vertex counts as unseen
STAGES_SHARE = 0.8  # of a fit's time
PACE = 0.9  # how many steps a fit takes is not known, so each leaves this share of the progress still to go


class Solver:
    """Set up once for a model, a reference or both; then fits any number of targets, from any thread.

    With only a `reference`, variation and weights are generic. With both, the model is carried onto it.
    `exclude` and `pin` are weights on the reference's vertices: regions that only follow, and that stay.
    """

    def __init__(
        self,
        model: Model | None = None,
        reference: Mesh | None = None,
        settings: Settings = DEFAULTS,
        *,
        exclude: Floats | None = None,
        pin: Floats | None = None,
        carried: bool = False,  # the model has the reference's topology already
        zoom: float = 1,  # makes every length of the solver so many times finer
        schedule: Schedule = SCHEDULE,
    ) -> None:
        if reference is None:
            if model is None:
                raise InputError("A warp needs a model, a reference or both")
            reference = model.mesh
        check_weights(reference, exclude, pin)
        self.reference, self._schedule, self._notes = reference, schedule, tuple[str, ...]()
        if model is None:
            model = Model.from_mesh(replace(reference, keys={}))
        elif reference is not model.mesh and not carried:
            # A fit has no use for colour components, and on a dense mesh they are large.
            plain = replace(model, colour=Components.none(len(model.mesh.vertices)))
            across = carry(plain, reference, smooth_fit)
            model, self._notes = across.model, across.notes
            exclude = across.beyond if exclude is None else np.maximum(exclude, across.beyond)
        self.keys = solved_keys(reference, model.mesh)
        model = replace(model, mesh=replace(model.mesh, keys=self.keys))
        unmatched = [weights for weights in (exclude, pin) if weights is not None]
        template = Template(model.mesh, np.max(unmatched, axis=0) if unmatched else None, zoom)
        self._setup_under = partial(Setup, model, template, reference=reference, pin=pin)
        self._set_up(settings)

    @property
    def settings(self) -> Settings:
        """Changing them is quicker than making a new solver, since the model is not carried again."""
        return self._setup.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self._set_up(settings)

    def _set_up(self, settings: Settings) -> None:
        setup = self._setup_under(settings)
        optimiser = beside(partial(Optimiser, setup, self._schedule))
        flow = package.flow.Flow(setup.template) if settings.method == "flow" else None
        setup.once(Search.of)
        setup.once(Twins)
        setup.once(Covering)
        setup.once(Doubt)
        self._detail = DetailRefinement(setup)
        self._setup, self._optimiser, self._flow = setup, optimiser(), flow

    def fit(
        self,
        target: Mesh | Scan,
        markers: Markers | None = None,
        *,
        exclude: Floats | None = None,
        progress: Progress = silent,
        watch: Watch | None = None,
        take: Take | None = None,
    ) -> Fit:
        """Warp the reference onto `target`, less its vertices whose `exclude` weight is 0.5 or more.

        With a `take`, the target is its next frame.
        """
        progress("Aligning", 0)
        scan = Scan(target, exclude) if isinstance(target, Mesh) else target.less(exclude)
        share = 0.5 if self.settings.two_way else 1
        fit = self._one_way(scan, markers, take, within(progress, 0, share), watch)
        if self.settings.two_way and fit.verdict.grade != "failed":
            progress("Warping back", share)
            measures = {**fit.verdict.measures, "two_way": self._round_trip(fit)}
            fit = replace(fit, verdict=verdict_on(measures, fit.verdict.place))
        return fit

    def importance(self, points: Floats, nearest: int = 6) -> Floats:
        """(q, F) how firmly each feature holds the reference, at points in its coordinates."""
        setup, matcher = self._setup, self._optimiser.matchers[self._schedule.trial.sampling]
        feet = matcher.samples.interpolation @ setup.own.surface.vertices
        gaps, near = kd_tree(feet).query(setup.template.to_unit(points), nearest)
        nearness = (gaps[:, -1:] - gaps + 1e-9) ** 2
        nearness /= nearness.sum(axis=1, keepdims=True)
        return np.einsum("qk,qkf->qf", nearness, matcher.importance()[near])

    def _one_way(
        self, scan: Scan, markers: Markers | None, take: Take | None, progress: Progress, watch: Watch | None
    ) -> Fit:
        setup, optimiser, steps = self._setup, self._optimiser, count(1)

        def stepped(attempt: Attempt) -> None:
            progress("Warping", STAGES_SHARE * (1 - PACE ** next(steps)))
            if watch:
                surface = optimiser.surface(attempt.state)
                watch(attempt.frame(pose_of(attempt.state)(surface.vertices))[surface.of_vertex])

        pairs, notes = tied(setup, markers)
        person = (take and take.person) or setup.once(Person.of)
        if take and (trial := take.continued(optimiser, scan, pairs, stepped)):
            last, rivalry = take.last, {"rival": 0.0, "second": 0.0}
        else:
            last, (trial, rivalry) = None, best_trial(optimiser, scan, person, pairs, stepped)
        target = beside(partial(self._detail.target, trial.cloud))
        if self._flow:  # the trial only chose among the starts, and serves the verdict
            smooth = Refined(trial.attempt, self._flow.onto(trial.cloud), Similarity())
        else:
            smooth = refined(optimiser, trial, person, last)

        progress("Fitting detail", STAGES_SHARE)
        attempt, pose = smooth.attempt, smooth.pose
        start = self._pinned(smooth.surface, pose)
        surface, contact = self._detail.settle(start, target(), smooth.inner, smooth.clutter)
        if smooth.weights.any() and not smooth.tracked:  # a person's own lining lies right
            surface = self._detail.tucked(surface, target(), smooth.inner)
        surface = self._pinned(surface, pose)
        covering = beside(
            partial(setup.once(Covering).measures, optimiser, attempt, surface, contact, smooth.clutter)
        )
        parts = unmixed(optimiser, trial, smooth, person, surface)
        measures = measure(optimiser, attempt, self._detail.distortion, surface, contact, parts.weights)
        measures |= rivalry | covering() | marker_measures(optimiser, attempt)
        if self._flow:
            measures["disagreement"] = disagreement(optimiser, attempt, surface, contact)
        stretch = self._detail.distortion.at_vertices(surface)
        errors, place = setup.once(Doubt).errors(smooth, surface, contact, stretch)
        verdict = verdict_on(measures | {"worst_place": place.error}, place)
        confidence = contact.inliers / (1 + (np.log(stretch) / STRETCHED) ** 4)
        table = np.c_[
            contact.gap * pose.scale, stretch, confidence, contact.inliers < UNSEEN, errors * pose.scale
        ]
        fit = self._result(parts, pose, table, verdict, (*self._notes, *scan.notes, *notes))
        if take and fit.verdict.grade != "failed":
            take.remember(setup, trial, person, smooth, parts, contact)
        return fit

    def _pinned(self, surface: Surface, pose: Similarity) -> Surface:
        """With pinned vertices exactly at home, which their term only comes close to."""
        setup, home = self._setup, self._setup.own.surface.vertices
        if setup.pin is None:
            return surface
        if self.settings.keep_placement:
            home = pose.inverse()(setup.template.to_unit.inverse()(home))
        return surface.moved_to(surface.vertices + setup.pin[:, None] * (home - surface.vertices))

    def _result(
        self, parts: Unmixed, pose: Similarity, table: Floats, verdict: Verdict, notes: tuple[str, ...]
    ) -> Fit:
        """`table` has a column for each of `MEASURES`."""
        setup, given, rest = self._setup, self.reference.vertices, self._setup.own.surface
        warp = Warp(setup.template.to_unit, setup.own, parts.vertices - rest.vertices, pose)
        vertices = neutral = warp.move_vertices(given)
        if parts.neutral is not parts.vertices:
            neutral = replace(warp, displacement=parts.neutral - rest.vertices).move_vertices(given)
        skull = pose.after(parts.skull) if setup.pin is None else pose
        home = Similarity() if self.settings.keep_placement else skull.after(warp.to_unit).inverse()
        # A vertex that no face uses takes the last row: it is unseen, and follows undistorted.
        table = np.r_[table, [[0, 1, 0, 1, table[:, 4].max()]]]
        distance, stretch, confidence, unseen, error = table[rest.of_vertex].T
        measures = distance, stretch, confidence, unseen > 0, error
        weights = dict(zip(setup.keys.names, parts.weights.tolist(), strict=True))
        return Fit(vertices, home(vertices), warp, verdict, notes, *measures, weights, home(neutral), neutral)

    def _round_trip(self, fit: Fit) -> float:
        """The mean distance from home, in diameters, after warping the result back with no model's help."""
        there = replace(self.reference, vertices=fit.shape, colours=None, textures=())
        back = Solver(None, there, Settings(detail=0, keep_placement=True), exclude=fit.unseen * 1.0)
        missed = length(back.fit(self.reference).vertices - self.reference.vertices)
        template, surface = self._setup.template, self._setup.template.surface
        weights = surface.vertex_areas * ~fit.unseen[surface.source]
        return float(np.average(missed[surface.source], weights=weights)) * template.to_unit.scale


def smooth_fit(model: Model, mesh: Mesh) -> Fit:
    """The model's own mesh on another, without that one's fine relief."""
    if keys := {name: offsets for name, offsets in model.mesh.keys.items() if not LIDS.search(name)}:
        # A base mesh has its eyes open, and is to get the lids that shut them.
        model, mesh = replace(model, mesh=replace(model.mesh, keys=keys)), as_scanned(mesh)
    return Solver(model, settings=Settings(detail=0)).fit(mesh)
