"""What the solver's parts are given once, before any target: the reference, and points on it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats
from ..geometry.mesh import Mesh
from ..geometry.rbf import RBFBasis
from ..model.model import Model
from ..model.template import Template
from .motion.keys import Keys
from .settings import DEFAULTS, Settings

Made = TypeVar("Made")

FAINT = 0.002  # kernel values below this cost as much as any other, and move next to nothing


@dataclass(frozen=True, eq=False)
class Probes:
    """Points that move with the reference: a stage's samples, markers, or the vertices themselves."""

    rest: Floats  # (q, 3)
    interpolation: csr_matrix | None  # (q, m) their feet, from the vertices; None if they are the vertices
    rbf: RBFBasis
    kept: dict[Hashable, Any] = field(default_factory=dict)  # what has been worked out for them

    def interpolated(self, values: Floats) -> Floats:
        """(q, ...) in single precision, from (m, ...) values at the vertices."""
        if self.interpolation is None:
            return values
        flat = self.interpolation.astype(np.float32) @ values.reshape(len(values), -1)
        return flat.reshape(len(flat), *values.shape[1:])

    def kernels(self, scale: int) -> csr_matrix:
        """(q, c) the values of one scale's kernels."""
        if scale not in self.kept:
            values = self.rbf.kernels[scale].at(self.rest)
            values.data[values.data < FAINT] = 0
            values.eliminate_zeros()
            self.kept[scale] = values
        return self.kept[scale]


class Setup:
    """A model whose mesh has the topology of `reference`, the shape that results are relative to.

    Lengths are in diameters, from here to the verdict.
    """

    def __init__(
        self,
        model: Model,
        template: Template,
        settings: Settings = DEFAULTS,
        reference: Mesh | None = None,
        pin: Floats | None = None,
        keys: Keys | None = None,  # if not those of the model
    ) -> None:
        self.model, self.template, self.settings, mean = model, template, settings, template.surface
        self.reference = reference or model.mesh
        self.own = template.rbf  # on the reference's own shape, where the template's is on the mean
        if reference and reference.vertices is not model.mesh.vertices:
            self.own = RBFBasis(mean.moved_to(template.to_unit(reference.vertices[mean.source])))
        self.pin = None if pin is None or not pin.any() else np.clip(pin, 0, 1)[mean.source]  # (m,)
        self.keys = (
            Keys.of(template, model.mesh.keys if settings.expressions else {}) if keys is None else keys
        )
        self.vertices = self.probes(mean.vertices, None)
        self._made: dict[Callable[[Setup], Any], Any] = {}

    def probes(self, points: Floats, interpolation: csr_matrix | None) -> Probes:
        return Probes(points, interpolation, self.template.rbf)

    def once(self, make: Callable[["Setup"], Made]) -> Made:
        """What a part prepares when it is first needed, or shares with other parts."""
        if make not in self._made:
            self._made[make] = make(self)
        made: Made = self._made[make]
        return made
