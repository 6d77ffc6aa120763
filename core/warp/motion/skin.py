"""Where both meshes show the same skin, its pores and freckles say which point is which."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Bools, Floats, length
from ...features.colour import brightness, is_plain
from ...geometry.cloud import Cloud, kd_tree
from ...geometry.linear import times
from ...geometry.similarity import Similarity
from ...geometry.smoothing import Springs, along, diffused
from ...geometry.surface import Surface
from ..scan import Scan
from ..setup import Setup
from .elastic import Elastic
from .patches import searched
from .texels import OFF, PATCH, SPACING, Comparison, Target, Texels, View

# Lengths are in diameters.
BENDING, FADE = 0.015, 0.15  # of the skin's elasticity
YIELDING = 1e-5  # the weight of a texel against that
USUAL = 1e9  # how firmly a unit of area is held, for the preconditioner
STILL, ACTIVE = (
    0.04,
    0.01,
)  # the share of that weight where the skin is at rest, and the motion that earns all
# Keys are right about lips and lids, and only roughly about the cheeks. So much of their motion is smoothed,
# from this far off the places that they strain by so much.
EASED, EASING_IN, BUSY = 0.8, 0.1, 0.8
FORGETTING = 0.25  # of what the last frame's texture added to its keys, that is smoothed again
HEIGHT_ERROR = 0.002  # of one texel
ROUNDS, SEARCHES = 6, (0, 2)  # and those with a search
SETTLED, FEW = 0.001, 0.01  # a vertex that moves less is not looked at again; the share that may still move
# A patch is searched for below this share of the best quarter's agreement: where keys move, and elsewhere.
LOST, LOST_AT_REST, APART = 0.75, 0.3, 0.026
FOUND, FOUND_ERROR = 0.36, 0.001  # the correlation of a patch that has been found, and its error
NEIGHBOURS, BACKERS, STRAIN = 8, 2, 0.25  # so many of its neighbours must have slid alike, give or take this
TRIED, SAME, SAME_SHARE = 60, 0.48, 0.3  # of so many patches, the same skin correlates so well in this share
DENSE = 400_000  # points of a target, from which it is thinned


@dataclass(frozen=True, eq=False)
class Tracked:
    """The reference on the target's skin."""

    vertices: Floats  # (m, 3)
    agreement: Floats  # (m,) the correlation around each
    cover: Floats  # (m,) 0 to 1: whether the target had skin to compare
    patterned: Floats  # (m,) the same for the reference


@dataclass(frozen=True, eq=False)
class Motion:
    """How the skin has come to be where shape alone has put it."""

    before: Floats  # (m, 3) where it is known to have been: at rest, or in the last frame
    change: Floats  # (m, 3) what shape says has happened since


class SkinTracker:
    """Of one skin, whose shape at rest is `surface`."""

    def __init__(self, setup: Setup, surface: Surface, texels: Texels) -> None:
        self._rest, self._texels, self._elastic = surface, texels, Elastic(surface, BENDING, FADE)
        springs, places = Springs(surface), texels.interpolation @ surface.vertices
        self._averaging, self._easing = springs.averaging, np.full((len(springs.areas), 1), EASED)
        if (busy := setup.keys.busy(surface) > BUSY).any():
            share = np.minimum(along(surface, np.flatnonzero(busy)) / EASING_IN, 1)
            self._easing *= diffused(surface, (springs.areas * share**2)[:, None], EASING_IN / 8)
        self._lost = np.where((setup.keys.mobility > 0.1) | (not len(setup.keys)), LOST, LOST_AT_REST)
        cloud = Cloud(places, texels.interpolation @ surface.normals, np.ones(len(places)), places[:, :0])
        self._middle = np.zeros(len(places), bool)
        self._middle[cloud.tree.query(cloud.thinned(APART).points)[1]] = True

    @classmethod
    def of(cls, setup: Setup) -> "SkinTracker | None":
        texels = Texels.of(setup)
        return cls(setup, setup.own.surface, texels) if texels else None

    def view(self, scan: Scan, pose: Similarity, start: Surface) -> View | None:
        """None if the target shows another skin, or none. `pose` takes `start` onto it."""
        if (cloud := skin_of(scan, pose, start)) is None:
            return None
        seen = np.isfinite(cloud.tree.query(start.vertices, distance_upper_bound=4 * OFF)[0])
        view = View(self._texels, Target(cloud), seen)
        middles = np.flatnonzero(self._middle[view.chosen])
        if len(middles) < TRIED:
            return None
        same = np.mean(searched(view, start, middles[:: len(middles) // TRIED])[1] > SAME) > SAME_SHARE
        return view if same else None

    def tracked(self, view: View, guess: Floats, since: Motion | None = None) -> Tracked:
        """From the vertices that shape alone gives. Skin that has hardly moved is held still."""
        elastic, rest, start, soft = self._elastic, self._rest, guess, np.zeros_like(guess)
        if since:
            change = self._activity(since.change)[:, None] ** 2 * since.change
            start = since.before + change
            soft = self._easing * change + FORGETTING * (since.before + since.change - guess)
        surface, motion, part = rest.moved_to(start), elastic.motion(soft), view
        base = start - elastic.offsets(motion)
        table, fresh = np.zeros((len(start), 3, 5)), np.ones(len(start), bool)
        agreement, cover = table[:, 0, 4], table[:, 1, 4]
        for turn in range(ROUNDS):
            table[fresh] = _pulls(part, part.compared(surface))[fresh]
            lost = agreement < self._lost * np.quantile(agreement[cover > 0] if cover.any() else 0, 0.75)
            if turn in SEARCHES:
                feet, goals = self._search(view, surface, lost, cover)
            gaps = feet @ surface.vertices - goals
            # Once the texels have taken over, a patch that they contradict lets go.
            weights = FOUND_ERROR**-2 / (1 + (turn not in SEARCHES) * (length(gaps) / SPACING) ** 2) ** 2
            firm = table[:, :, :3] + (feet.T @ weights)[:, None, None] * np.eye(3)
            pull = table[:, :, 3] + feet.T @ (weights[:, None] * gaps)
            activity = self._activity(surface.vertices - since.before) if since else 1.0
            yielding = YIELDING * np.where(lost, 1, STILL + (1 - STILL) * activity)[:, None]
            firm *= yielding[:, None]
            if not turn:
                usual = (YIELDING * USUAL * cover * rest.vertex_areas)[:, None, None] * np.eye(3)
                precondition = elastic.preconditioner(firm + usual)
            motion = elastic.stepped(motion, firm, pull * yielding, precondition)
            step = base + elastic.offsets(motion) - surface.vertices
            surface = rest.moved_to(surface.vertices + step)
            # Where the step was small, the last look still holds.
            table[:, :, 3] += times(table[:, :, :3], step)
            moving = (length(step) > SETTLED) & (cover > 0)
            if moving.sum() <= FEW * np.count_nonzero(cover):
                break
            reach = kd_tree(rest.vertices[moving]).query(rest.vertices, eps=0.5, distance_upper_bound=PATCH)[
                0
            ]
            fresh, part = reach < PATCH / 3, view.within(np.isfinite(reach))
        return Tracked(surface.vertices, agreement, cover, self._texels.patterned)

    def _activity(self, motion: Floats) -> Floats:
        """(m,) 0 to 1"""
        return np.minimum(self._averaging @ (self._averaging @ length(motion)) / ACTIVE, 1)

    def _search(
        self, view: View, surface: Surface, doubtful: Bools, cover: Floats
    ) -> tuple[csr_matrix, Floats]:
        """The lost texels that have been found, from the vertices, and their places."""
        middles = np.flatnonzero(self._middle[view.chosen] & (view.interpolation @ cover > 0.2))
        feet = view.interpolation[middles]
        places, lost = feet @ surface.vertices, feet @ doubtful > 0.5
        if not lost.any() or len(middles) <= NEIGHBOURS:
            return feet[:0], places[:0]
        slides, sure = np.zeros((len(middles), 3)), ~lost
        slides[lost], peaks = searched(view, surface, middles[lost])
        sure[lost] = peaks > FOUND
        gaps, near = kd_tree(places).query(places, range(2, NEIGHBOURS + 2))
        backers = sure[near] & (length(slides[near] - slides[:, None]) < STRAIN * gaps)
        kept = lost & sure & (backers.sum(axis=1) >= BACKERS)
        return feet[kept], (places + slides)[kept]


def skin_of(scan: Scan, pose: Similarity, fitted: Surface) -> Cloud | None:
    """The target before this pose, as dense as texels and with its brightness for values, if it has any."""
    cloud = scan.cloud(pose.inverse(), 1.2 * float(length(fitted.vertices).max()), 1.2 * SPACING)
    if is_plain(cloud.values):
        return None
    cloud = cloud.thinned(0.7 * SPACING) if len(cloud) > DENSE else cloud
    return replace(cloud, values=brightness(cloud.values)[:, None])


def _pulls(view: View, seen: Comparison) -> Floats:
    """(m, 3, 5) each vertex's Hessian and gradient, of texture and distance, then its agreement and cover."""
    firmness = np.sqrt(seen.touching / (HEIGHT_ERROR**2 + seen.heights**2 / 4))
    skin = np.c_[seen.slopes, seen.residuals].astype(np.float32)
    plane = (firmness[:, None] * np.c_[seen.normals, seen.heights]).astype(np.float32)
    rows = np.ones((len(skin), 3, 5), np.float32)
    rows[:, :, :4] = skin[:, :3, None] * skin[:, None] + plane[:, :3, None] * plane[:, None]
    rows[:, 0, 4], rows[:, 1, 4] = seen.agreement, seen.touching
    sums = (view.interpolation.T @ rows.reshape(-1, 15)).reshape(-1, 3, 5)
    sums[:, :, 4] /= sums[:, 2:, 4] + 1e-9
    return sums
