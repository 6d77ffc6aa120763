"""The evidence for a verdict. Lengths are in diameters of the reference; see docs/verdict.md."""

import numpy as np

from ..arrays import Floats, length
from ..geometry.linear import product
from ..geometry.surface import Surface
from .alignment import Start
from .damage import CREASED, STRETCHED, Damage
from .deformer import Deformer
from .likeness import REGION
from .prior import POSE
from .relief import Contact

USUAL_ENERGY = 500.0  # of the prior, for a whole target of the class
NEAR = 0.03  # a vertex farther than this from the target is not on it at all, which coverage counts


def measure(
    deformer: Deformer, start: Start, damage: Damage, surface: Surface, contact: Contact
) -> dict[str, float]:
    template, state = deformer.template, start.attempt.state
    areas = template.surface.vertex_areas * template.matched
    likeness = deformer.likeness(start.attempt)
    over = areas * contact.support * (contact.gap < NEAR)
    bends = damage.bend(surface)
    measures = {
        "distance": over @ contact.gap / over.sum() if over.any() else NEAR,
        "coverage": areas @ (contact.belief > 0.5) / areas.sum(),
        "stretched": np.mean(np.abs(damage.stretch(surface)) > STRETCHED),
        "folded": np.sum(bends > CREASED) / max(len(bends), 1),
        "likeness": likeness.overall,
        "recognised": likeness.recognised,
        "lost": likeness.lost(deformer.prior.scale(REGION)),
        "strangeness": _strangeness(deformer, start),
        "rival": start.rival,
    }
    for markers in (anchors for anchors in start.attempt.anchors if anchors.are_markers):
        measures |= {"markers": len(markers.goals), "marker_miss": length(markers.gaps(state)).max()}
    return {name: float(value) for name, value in measures.items()}


def _strangeness(deformer: Deformer, start: Start) -> float:
    """The size of the deformation in the prior's own measure; about 1 for a usual member of the class."""
    state = start.attempt.state
    energy = deformer.prior.mode_costs(state.looseness) @ state.dense[POSE:] ** 2 + np.sum(
        state.kernel * product(deformer.prior.grams[len(state.kernel)], state.kernel)
    )
    matches = start.attempt.matches
    seen = np.average(matches[-1].belief, weights=deformer.matchers[len(matches) - 1].samples.areas)
    return float(np.sqrt(energy / (USUAL_ENERGY * max(float(seen), 0.05))) * state.looseness)


def disagreement(deformer: Deformer, start: Start, surface: Surface, contact: Contact) -> float:
    """The mean distance of the seen vertices from where the solver's first stages put them."""
    state = start.attempt.state
    gaps = length(state.pose(deformer.surface(state).vertices) - surface.vertices)
    return float(np.average(gaps, weights=contact.belief + 1e-9))


def vertex_confidence(contact: Contact, stretch: Floats) -> Floats:
    return contact.belief / (1 + (np.log(stretch) / STRETCHED) ** 4)
