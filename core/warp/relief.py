"""The last stage: each vertex settles on the target, held by the stiffness of the surface itself.

Kernels move everything that is close together alike. This stage follows the mesh's edges instead,
so lips and lids that touch each keep to their own side.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags

from ..arrays import Floats, dot, length, weighted_median
from ..geometry.cloud import kd_tree
from ..geometry.linear import conjugate_gradients
from ..geometry.reading import Reader
from ..geometry.surface import Surface
from ..model.template import Template
from .damage import Damage

PASSES = 2
LEAST_GAP = 0.004  # diameters: a vertex this near the target is believed, however well the others fit
REPAIRS = 3


@dataclass(frozen=True, eq=False)
class Contact:
    """How each vertex meets the target."""

    distance: Floats  # (m,) signed
    normals: Floats  # (m, 3) the target's
    belief: Floats  # (m,) 0 to 1 that the vertex lies over its partner
    support: Floats  # (m,) 0 to 1 that there is any target below it


class Relief:
    def __init__(self, template: Template, damage: Damage, detail: float, stiffness: float) -> None:
        self._template, self._damage = template, damage
        surface = template.surface
        self._enabled = detail > 0
        # Relief finer than this length, in diameters, is smoothed away.
        finest = 0.03 * 0.01**detail * np.sqrt(stiffness)
        one, other = surface.edges.T
        areas = surface.vertex_areas + 1e-3 * surface.vertex_areas.mean()
        squares = length(surface.vertices[one] - surface.vertices[other]) ** 2
        # As for a membrane, short edges are stiff; the limits keep slivers from spoiling the solve.
        springs = np.clip((areas[one] + areas[other]) / (3 * squares + 1e-30), 0.1, 10)
        links = coo_matrix(
            (np.r_[springs, springs], (np.r_[one, other], np.r_[other, one])), (len(areas),) * 2
        )
        self._areas, self._degrees = areas, np.asarray(links.sum(axis=1)).ravel()
        self._averaging = csr_matrix(diags(1 / self._degrees) @ links)
        self._finest = finest
        self._stiffness = csr_matrix(finest**2 * (diags(self._degrees) - links), dtype=np.float32)
        self._followers = np.flatnonzero(template.loose)
        leaders = np.flatnonzero(~template.loose)
        self._leaders = leaders[
            kd_tree(surface.vertices[leaders]).query(
                surface.vertices[self._followers], range(1, min(6, len(leaders)) + 1)
            )[1]
        ]

    def contact(self, surface: Surface, target: Reader) -> Contact:
        distance, normals, support = target.read_surface(surface.vertices, surface.normals)
        gaps = np.abs(distance)
        weights = support * self._template.matched
        usual = max(GAPS * weighted_median(gaps, weights * self._areas), LEAST_GAP)
        belief = weights * np.clip(3 * dot(normals, surface.normals) - 1, 0, 1) / (1 + (gaps / usual) ** 4)
        return Contact(distance, normals, belief, support)

    def settle(self, smooth: Surface, target: Reader, held: Floats | None = None) -> tuple[Surface, Contact]:
        """`held`, (m,) from 0 to 1, keeps vertices where `smooth` has them."""
        surface, contact = smooth, self.contact(smooth, target)
        if not self._enabled:
            return surface, contact
        offsets, allowed = np.zeros((len(self._areas), 3), np.float32), np.ones(len(self._areas))
        for turn in range(PASSES):
            # A lone believer among doubters would raise a spike.
            belief = np.minimum(contact.belief, 1.5 * (self._averaging @ contact.belief))
            goals = dot(contact.normals, offsets) - contact.distance
            for _ in range(1 + REPAIRS * (turn == PASSES - 1)):
                offsets = self._solve(offsets, contact.normals, goals, belief * allowed, held)
                surface = smooth.moved_to(smooth.vertices + offsets)
                if not (harmed := self._damage.done_by(smooth, surface)).any():
                    break
                allowed *= np.clip(1 - 3 * (self._averaging @ harmed), 0.02, 1)
            contact = self.contact(surface, target)
        return surface, contact

    def _solve(
        self, start: Floats, normals: Floats, goals: Floats, belief: Floats, held: Floats | None
    ) -> Floats:
        pull = (self._areas * belief).astype(np.float32)
        # Where nothing pulls, the relief dies away over a few hundredths of the diameter.
        rest = self._areas * (
            (self._finest / 0.03) ** 2 + 0.01 * belief + (0 if held is None else 1e3 * held**2)
        )
        system = self._stiffness + diags(rest.astype(np.float32))
        pulling = normals * pull[:, None]
        own = system.diagonal()[:, None]
        easing = pulling / (own * (own + pull[:, None]))

        def multiply(x: Floats) -> Floats:
            return system @ x + pulling * dot(normals, x)[:, None]

        def precondition(x: Floats) -> Floats:
            return x / own - easing * dot(normals, x)[:, None]

        left = pulling * goals[:, None] - multiply(start)
        offsets = start + conjugate_gradients(multiply, precondition, left, 40, 0.01)
        offsets[self._followers] = offsets[self._leaders].mean(axis=1)
        return offsets


GAPS = 8
