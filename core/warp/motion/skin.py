"""Where both meshes show the same skin, its pores and freckles say which point is which."""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # its ndimage loads on first use
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_matrix

from ...arrays import Bools, Floats, Ints, dot, length, unit
from ...features.colour import brightness, is_plain
from ...geometry.cloud import Cloud, kd_tree
from ...geometry.similarity import Similarity
from ...geometry.surface import Surface
from ...threads import limit
from ..scan import Scan
from ..setup import Setup
from .elastic import Elastic
from .texels import OFF, SPACING, Comparison, Texels, View

# Lengths are in diameters.
BENDING, FADE = 0.015, 0.15
TEXTURE = 1.0  # the weight of a texel, against the elasticity
HEIGHT_ERROR = 0.002  # of one texel
ROUNDS, SEARCHES = 6, (0, 2)
SETTLED = 0.0001  # a round that moves the skin less than this on average is the last
LOST = 0.55  # agreement below which a patch is searched for
APART = 0.028  # between the patches that are searched for
HALF, RANGE = 5, 6  # in texels: half the side of such a patch, and how far it may have slid
BLUR, CONTRAST = 2.0, 0.04  # texels beyond which brightness is light; and where it is levelled off
FOUND, FOUND_ERROR = 0.42, 0.001  # the correlation of a patch that has been found, and its error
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

    def __init__(self, setup: Setup, texels: Texels) -> None:
        self._texels, self._elastic = texels, Elastic(setup.own.surface, BENDING, FADE)
        rest = texels.interpolation @ setup.own.surface.vertices
        cloud = Cloud(rest, texels.interpolation @ setup.own.surface.normals, np.ones(len(rest)), rest[:, :0])
        self._middle = np.zeros(len(rest), bool)
        self._middle[cloud.tree.query(cloud.thinned(APART).points)[1]] = True

    @classmethod
    def of(cls, setup: Setup) -> "SkinTracker | None":
        return (texels := Texels.of(setup)) and cls(setup, texels)

    def view(self, scan: Scan, pose: Similarity, start: Surface) -> View | None:
        """None if the target shows another skin, or none. `pose` takes `start` onto it."""
        cloud = scan.cloud(pose.inverse(), 1.2 * float(length(start.vertices).max()), 1.2 * SPACING)
        if is_plain(cloud.values):
            return None
        cloud = cloud.thinned(0.7 * SPACING) if len(cloud) > DENSE else cloud
        cloud = replace(cloud, values=brightness(cloud.values)[:, None])
        seen = np.isfinite(cloud.tree.query(start.vertices, distance_upper_bound=3 * OFF)[0])
        view = View(self._texels, cloud, 1.0 * seen)
        middles = np.flatnonzero(self._middle[view.chosen])
        if len(middles) < TRIED:
            return None
        peaks = _searched(view, start, middles[:: len(middles) // TRIED])[1]
        return view if np.mean(peaks > SAME) > SAME_SHARE else None

    def tracked(self, view: View, start: Surface) -> Tracked:
        elastic, surface, motion = self._elastic, start, self._elastic.at_rest()
        gather, found = view.interpolation.T.tocsr(), None
        for turn in range(ROUNDS):
            seen = view.compared(surface)
            hessians, gradients = _pulls(gather, seen)
            if turn in SEARCHES:
                found = self._search(view, surface, seen)
            if found:
                gaps = found.interpolation @ surface.vertices - found.goals
                weights = FOUND_ERROR**-2 / (1 if turn in SEARCHES else 1 + (length(gaps) / SPACING) ** 2) ** 2
                weights = weights * np.ones(len(gaps))
                hessians += (found.interpolation.T @ weights)[:, None, None] * np.eye(3)
                gradients += found.interpolation.T @ (weights[:, None] * gaps)
            if turn in SEARCHES:
                precondition = elastic.preconditioner(hessians * WEIGHT)
            motion = elastic.stepped(motion, hessians * WEIGHT, gradients * WEIGHT, precondition)
            before, surface = surface, start.moved_to(start.vertices + elastic.offsets(motion))
            if turn > max(SEARCHES) and length(view.interpolation @ (surface.vertices - before.vertices)).mean() < SETTLED:
                break
        by_texel = view.spread(np.c_[seen.agreement, seen.cover])
        agreement, cover = (gather @ by_texel / (gather @ np.ones(len(by_texel)) + 1e-9)[:, None]).T
        return Tracked(surface, agreement, cover)

    def _search(self, view: View, surface: Surface, seen: Comparison) -> _Found | None:
        middles = np.flatnonzero(self._middle[view.chosen] & (seen.touching > 0))
        lost = view.spread(seen.agreement[:, None])[middles, 0] < LOST
        if not lost.any() or len(middles) <= NEIGHBOURS:
            return None
        slides, sure = np.zeros((len(middles), 3)), ~lost
        slides[lost], peaks = _searched(view, surface, middles[lost])
        sure[lost] = peaks > FOUND
        gaps, near = kd_tree(seen.places[middles]).query(seen.places[middles], range(2, NEIGHBOURS + 2))
        backers = sure[near] & (length(slides[near] - slides[:, None]) < STRAIN * gaps)
        kept = lost & sure & (backers.sum(axis=1) >= BACKERS)
        return _Found(view.interpolation[middles[kept]], (seen.places[middles] + slides)[kept])


WEIGHT = 1 / 239**2


def _pulls(gather: csr_matrix, seen: Comparison) -> tuple[Floats, Floats]:
    """(m, 3, 3) and (m, 3): the vertices' Hessians and gradients, of the texture and of the distance."""
    firmness = np.sqrt(seen.touching / (HEIGHT_ERROR**2 + seen.heights**2 / 4))
    rows = np.stack([np.sqrt(TEXTURE) * seen.slopes, firmness[:, None] * seen.normals], axis=1)
    residuals = np.c_[np.sqrt(TEXTURE) * seen.residuals, firmness * seen.heights]
    products = rows.transpose(0, 2, 1) @ np.concatenate([rows, residuals[:, :, None]], axis=2, dtype=np.float32)
    sums = (gather @ products.reshape(-1, 12)).reshape(-1, 3, 4).astype(float)
    return sums[:, :, :3], sums[:, :, 3]


def _searched(view: View, surface: Surface, middles: Ints) -> tuple[Floats, Floats]:
    """(p, 3) how far the patch around each of these texels has slid on the target, and how well it fits there."""
    places, normals = view.interpolation @ surface.vertices, unit(view.interpolation[middles] @ surface.normals)
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    axes = SPACING * np.stack([first, np.cross(normals, first)], axis=1)

    def pictures(cloud: Cloud, half: int) -> Floats:
        steps = np.moveaxis(np.mgrid[-half : half + 1, -half : half + 1], 0, 2).reshape(-1, 2)
        grids = places[middles, None] + steps @ axes
        gaps, near = cloud.tree.query(grids, eps=0.3, distance_upper_bound=half * SPACING / 2, workers=limit())
        shape = len(middles), 2 * half + 1, 2 * half + 1
        values, known = cloud.values[:, 0].take(near, mode="clip").reshape(shape), np.isfinite(gaps).reshape(shape)
        light, amount = (scipy.ndimage.gaussian_filter(each, (0, BLUR, BLUR)) for each in (values * known, 1.0 * known))
        return (known * np.tanh((values - light / (amount + 1e-9)) / CONTRAST)).astype(np.float32)

    ours = pictures(Cloud(places, places, view.values, view.values[:, None]), HALF)
    ours -= ours.mean(axis=(1, 2), keepdims=True)
    theirs, side, shifts = pictures(view.target, HALF + RANGE), 2 * HALF + 1, 2 * RANGE + 1
    products = np.einsum("pijxy,pxy->pij", sliding_window_view(theirs, (side, side), (1, 2)), ours)
    energies = scipy.ndimage.uniform_filter(theirs**2, (0, side, side))[:, HALF:-HALF, HALF:-HALF] * side**2
    scores = products / np.sqrt(np.abs(energies) * (ours**2).sum(axis=(1, 2), keepdims=True) + 1e-3)
    scores = scores.reshape(len(middles), -1)
    best = np.array(np.divmod(scores.argmax(axis=1), shifts)).T - RANGE
    return np.einsum("pa,pad->pd", best, axes), scores.max(axis=1)
