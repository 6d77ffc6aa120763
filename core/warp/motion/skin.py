"""Where both meshes show the same skin, its pores and freckles say which point is which."""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # its ndimage loads on first use
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints, length, unit
from ...features.colour import brightness, is_plain
from ...geometry.cloud import Cloud, kd_tree
from ...geometry.linear import times
from ...geometry.similarity import Similarity
from ...geometry.smoothing import Springs, along, diffused
from ...geometry.surface import Surface
from ...threads import limit
from ..scan import Scan
from ..setup import Setup
from .elastic import Elastic
from .texels import OFF, PATCH, SPACING, Comparison, Target, Texels, View

# Lengths are in diameters.
BENDING, FADE = 0.015, 0.15
YIELDING = 1e-5  # squared: the weight of a texel, against the elasticity
STILL, ACTIVE = (
    0.06,
    0.008,
)  # the share of that weight where the skin is at rest, and the motion that earns all
EASED, BUSY, EASING_IN = 0.8, 0.8, 0.1
FORGETTING, FF = 0.25, 0
USUAL = 1e9
HEIGHT_ERROR = 0.002  # of one texel
ROUNDS, SEARCHES = 7, (0, 1, 3)
SETTLED = 0.0008  # a vertex that a round moves less is not looked at again
LOST = 0.7  # agreement below which a patch is searched for
APART = 0.026  # between the patches that are searched for
HALF, RANGE = 5, 6  # in texels: half the side of such a patch, and how far it may have slid
BLUR, STEEP = 0.8, 0.02  # texels over which a slope of brightness is taken, and where it is levelled off
FOUND, FOUND_ERROR = 0.36, 0.001  # the correlation of a patch that has been found, and its error
NEIGHBOURS, BACKERS, STRAIN = 8, 2, 0.25  # so many of its neighbours must have slid alike, give or take this
TRIED, SAME, SAME_SHARE = 60, 0.48, 0.3  # of so many patches, the same skin correlates so well in this share
DENSE = 400_000  # points of a target, from which it is thinned


@dataclass(frozen=True, eq=False)
class Tracked:
    """The reference on the target's skin."""

    surface: Surface
    agreement: Floats  # (m,) the correlation around each vertex
    cover: Floats  # (m,) 0 to 1: whether there was skin to compare


@dataclass(frozen=True, eq=False)
class _Found:
    """Texels that a search has placed."""

    interpolation: csr_matrix
    goals: Floats


class SkinTracker:
    """Of one reference."""

    def __init__(self, setup: Setup, surface: Surface, texels: Texels) -> None:
        self._texels, self._elastic = texels, Elastic(surface, BENDING, FADE)
        self._easing = _easing(setup)
        self._rest, self._averaging = surface, Springs(surface).averaging
        rest = texels.interpolation @ surface.vertices
        cloud = Cloud(rest, texels.interpolation @ surface.normals, np.ones(len(rest)), rest[:, :0])
        self._middle = np.zeros(len(rest), bool)
        self._middle[cloud.tree.query(cloud.thinned(APART).points)[1]] = True

    @classmethod
    def of(cls, setup: Setup) -> "SkinTracker | None":
        texels = Texels.of(setup)
        return cls(setup, setup.own.surface, texels) if texels else None

    def view(self, scan: Scan, pose: Similarity, start: Surface) -> View | None:
        """None if the target shows another skin, or none. `pose` takes `start` onto it."""
        if (cloud := skin_of(scan, pose, start)) is None:
            return None
        seen = np.isfinite(cloud.tree.query(start.vertices, distance_upper_bound=3 * OFF)[0])
        view = View(self._texels, Target(cloud), seen)
        middles = np.flatnonzero(self._middle[view.chosen])
        if len(middles) < TRIED:
            return None
        peaks = searched(view, start, middles[:: len(middles) // TRIED])[1]
        return view if np.mean(peaks > SAME) > SAME_SHARE else None

    def tracked(
        self, view: View, guess: Floats, before: Floats | None = None, change: Floats | None = None
    ) -> Tracked:
        """From the vertices that shape alone gives. They are `change` away from where the skin was `before`.

        Skin that has hardly moved since then is held to where it was, and so gathers no noise.
        """
        elastic, rest, motion = self._elastic, self._rest, self._elastic.motion(0 * guess)
        if before is not None and change is not None:
            shaped, guess = guess, before + self._activity(change)[:, None] ** 2 * change
            motion = elastic.motion(self._easing[:, None] * (guess - before) + FORGETTING * (guess - shaped - (0 if FF else 0)) * (before is not rest.vertices))
        surface, found, part = rest.moved_to(guess), None, view
        guess = guess - elastic.offsets(motion)
        table, fresh = np.zeros((len(guess), 3, 5)), np.ones(len(guess), bool)
        hessians, gradients, (agreement, cover, _) = table[:, :, :3], table[:, :, 3], table[:, :, 4].T
        for turn in range(ROUNDS):
            table[fresh] = _pulls(part, part.compared(surface))[fresh]
            if turn in SEARCHES:
                found = self._search(view, surface, agreement, cover)
            firm, pull = hessians, gradients
            if found:
                gaps = found.interpolation @ surface.vertices - found.goals
                weights = FOUND_ERROR**-2 / (1 + (turn not in SEARCHES) * (length(gaps) / SPACING) ** 2) ** 2
                firm = firm + (found.interpolation.T @ weights)[:, None, None] * np.eye(3)
                pull = pull + found.interpolation.T @ (weights[:, None] * gaps)
            activity = 1.0 if before is None else self._activity(surface.vertices - before)
            yielding = YIELDING * np.where(agreement < LOST, 1, STILL + (1 - STILL) * activity)
            firm, pull = firm * yielding[:, None, None], pull * yielding[:, None]
            if not turn:
                precondition = elastic.preconditioner(
                    firm
                    + YIELDING * cover[:, None, None] * USUAL * rest.vertex_areas[:, None, None] * np.eye(3)
                )
            motion = elastic.stepped(motion, firm, pull, precondition)
            step = guess + elastic.offsets(motion) - surface.vertices
            surface = rest.moved_to(surface.vertices + step)
            # Where the step was small, the last look still holds.
            gradients += times(hessians, step)
            moving = rest.vertices[(length(step) > SETTLED) & (cover > 0)]
            gaps = kd_tree(moving).query(rest.vertices, eps=0.5, distance_upper_bound=PATCH)[0]
            if not (fresh := gaps < PATCH / 3).any():
                break
            part = view.within(np.isfinite(gaps))
        return Tracked(surface, agreement, cover)

    def _activity(self, motion: Floats) -> Floats:
        """(m,) 0 to 1"""
        amounts = length(motion)
        for _ in range(3):
            amounts = self._averaging @ amounts
        return np.minimum(amounts / ACTIVE, 1)

    def _search(self, view: View, surface: Surface, agreement: Floats, cover: Floats) -> _Found | None:
        middles = np.flatnonzero(self._middle[view.chosen] & (view.interpolation @ cover > 0.2))
        feet = view.interpolation[middles]
        places, lost = feet @ surface.vertices, feet @ agreement < LOST
        if not lost.any() or len(middles) <= NEIGHBOURS:
            return None
        slides, sure = np.zeros((len(middles), 3)), ~lost
        slides[lost], peaks = searched(view, surface, middles[lost])
        sure[lost] = peaks > FOUND
        gaps, near = kd_tree(places).query(places, range(2, NEIGHBOURS + 2))
        backers = sure[near] & (length(slides[near] - slides[:, None]) < STRAIN * gaps)
        kept = lost & sure & (backers.sum(axis=1) >= BACKERS)
        return _Found(feet[kept], (places + slides)[kept])


def _easing(setup: Setup) -> Floats:
    """(m,) how far the skin's whole motion is to be smooth, and not only what it adds to the keys'."""
    surface = setup.own.surface
    if not (busy := setup.keys.busy(surface) > BUSY).any():
        return np.full(len(busy), EASED)
    share = np.minimum(along(surface, np.flatnonzero(busy)) / EASING_IN, 1)
    return EASED * diffused(surface, (Springs(surface).areas * share**2)[:, None], EASING_IN / 8)[:, 0]


def skin_of(scan: Scan, pose: Similarity, fitted: Surface) -> Cloud | None:
    """The target before this pose, as dense as texels and with its brightness for values, if it has colour."""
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


def searched(view: View, surface: Surface, middles: Ints) -> tuple[Floats, Floats]:
    """(p, 3) how far the patch around each of these texels has slid on the target, and how well it fits there."""
    places, normals = (
        view.interpolation @ surface.vertices,
        unit(view.interpolation[middles] @ surface.normals),
    )
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    axes = (SPACING * np.stack([first, np.cross(normals, first)], axis=1)).astype(np.float32)

    def grids(half: int) -> Floats:
        steps = np.moveaxis(np.mgrid[-half : half + 1, -half : half + 1], 0, 2).astype(np.float32)
        return places[middles, None, None].astype(np.float32) + steps @ axes[:, None]

    near = kd_tree(places).query(grids(HALF), eps=0.5, distance_upper_bound=3 * SPACING, workers=limit())[1]
    ours, theirs = _slopes(np.append(view.values, np.nan)[near]), _slopes(view.target.at(grids(HALF + RANGE)))
    # Across an edge, such as a brow's, every shift along it would fit. So slopes are compared along it.
    quiet = np.linalg.eigh(np.einsum("apxy,bpxy->pab", ours, ours))[1][:, :, 0]
    ours, theirs = (
        np.tanh(np.einsum("pa,apxy->pxy", quiet, each) / np.float32(STEEP)) for each in (ours, theirs)
    )
    ours -= ours.mean(axis=(1, 2), keepdims=True)
    side = 2 * HALF + 1
    products = np.einsum("pijxy,pxy->pij", sliding_window_view(theirs, (side, side), (1, 2)), ours)
    energies = scipy.ndimage.uniform_filter(theirs**2, (0, side, side))[:, HALF:-HALF, HALF:-HALF] * side**2
    scores = products / np.sqrt(np.abs(energies) * (ours**2).sum(axis=(1, 2), keepdims=True) + 1e-3)
    scores = scores.reshape(len(middles), -1)
    best = np.array(np.divmod(scores.argmax(axis=1), 2 * RANGE + 1)).T - RANGE
    return np.einsum("pa,pad->pd", best, axes), scores.max(axis=1)


def _slopes(pictures: Floats) -> Floats:
    """(2, p, side, side) down and across, from pictures that are NaN where they show nothing."""
    known, values = np.isfinite(pictures).astype(np.float32), np.nan_to_num(pictures).astype(np.float32)
    steps = np.arange(pictures.shape[1])
    blur = np.exp(-((steps[:, None] - steps) ** 2) / (2 * BLUR**2)).astype(np.float32)
    total, amount = (blur @ each @ blur for each in (values, known))
    return np.nan_to_num(np.gradient(total / np.where(amount > 0.3, amount, np.nan), axis=(1, 2)))
