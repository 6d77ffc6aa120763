"""The one entry to fitting, for every interface."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats, Progress, length, silent, within
from ..errors import InputError
from ..geometry.landmarks import Markers
from ..geometry.mesh import Mesh
from ..model.components import Components
from ..model.model import Model
from .carry import carry
from .fit import Fit, Watch
from .fitter import Fitter
from .scan import Scan
from .settings import Settings
from .verdict import judge

DEFAULTS = Settings()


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
    ) -> None:
        if reference is None:
            if model is None:
                raise InputError("A warp needs a model, a reference or both")
            reference = model.mesh
        _check_weights(reference, exclude, pin)
        self.reference = reference
        self._notes: tuple[str, ...] = ()
        if model is None:
            model = Model.from_mesh(reference)
        elif reference is not model.mesh:
            # A fit has no use for colour components, and on a dense mesh they are large.
            carried = carry(replace(model, colour=Components.none(len(model.mesh.vertices))), reference)
            model, self._notes = carried.model, carried.notes
            exclude = carried.beyond if exclude is None else np.maximum(exclude, carried.beyond)
        self._fitter_under = partial(Fitter, model, reference, exclude=exclude, pin=pin)
        self._fitter = self._fitter_under(settings)

    @property
    def settings(self) -> Settings:
        """Changing them is quicker than making a new solver, since the model is not carried again."""
        return self._fitter.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self._fitter = self._fitter_under(settings)

    def importance(self, points: Floats) -> Floats:
        """(q, F) how firmly each feature holds the reference, at points in its coordinates."""
        return self._fitter.importance(points)

    def fit(
        self,
        target: Mesh | Scan,
        markers: Markers | None = None,
        *,
        exclude: Floats | None = None,
        progress: Progress = silent,
        watch: Watch | None = None,
    ) -> Fit:
        """Warp the reference onto `target`, less its vertices whose `exclude` weight is 0.5 or more."""
        progress("Aligning", 0)
        if isinstance(target, Mesh):
            _check_weights(target, exclude)
            target = Scan(target, exclude)
        share = 0.5 if self.settings.two_way else 1
        fit = self._fitter.fit(target, markers, within(progress, 0, share), watch)
        if self.settings.two_way and fit.verdict.grade != "failed":
            progress("Warping back", share)
            fit = replace(fit, verdict=judge({**fit.verdict.measures, "two_way": self._round_trip(fit)}))
        return replace(fit, notes=self._notes + fit.notes)

    def _round_trip(self, fit: Fit) -> float:
        """The mean distance from home, in diameters, after warping the result back with no model's help."""
        there = replace(self.reference, vertices=fit.shape, colours=None, textures=())
        returner = Fitter(
            Model.from_mesh(there), there, Settings(detail=0, keep_placement=True), fit.unseen * 1.0
        )
        missed = length(returner.fit(Scan(self.reference)).vertices - self.reference.vertices)
        template, surface = self._fitter.template, self._fitter.template.surface
        weights = surface.vertex_areas * ~fit.unseen[surface.source]
        return float(np.average(missed[surface.source], weights=weights)) * template.to_unit.scale


def _check_weights(mesh: Mesh, *groups: Floats | None) -> None:
    if any(
        w is not None and (np.shape(w) != (len(mesh.vertices),) or not np.isfinite(w).all()) for w in groups
    ):
        raise InputError(f"{mesh.name}: a vertex group needs one finite weight for each vertex")
