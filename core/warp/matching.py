"""The feature term of the energy: eq. 1 of the paper at the samples of one stage, made robust."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, dot, length, unit, weighted_median
from ..features.fields import DISTANCE, NAMES, NORMAL, OF_SHAPE, Fields
from ..features.pyramid import SPACINGS
from ..geometry.surface import Surface
from ..model.model import Model, Tuning
from ..model.template import Template
from ..model.weights import generic_moments, noise_floor, oriented_pca
from .coverage import Coverage
from .prior import Prior
from .step import State, Term

TOLERATED = 15.0  # times the typical squared mismatch, at which a sample's weight is down to a quarter
UNTRAINED = 2.0  # without training, a large mismatch is this much less of a surprise
LEAST_MOTION = 0.0035  # diameters


@dataclass(frozen=True, eq=False)
class Match:
    term: Term
    seen: Floats  # (q, F) the target's features, turned into the reference's frame
    support: Floats  # (q,) 0 to 1: whether there is any target, other than clutter, below each sample
    belief: Floats  # (q,) 0 to 1: how far each sample is taken to have found its partner


class Matcher:
    """Compares reference and target at the samples of one stage."""

    def __init__(self, model: Model, template: Template, prior: Prior, stage: int, scales: int) -> None:
        self.samples, self.expected = template.stages[stage], template.expected[stage]
        points, self.normals = self.samples.on(template.surface)
        self.rows = prior.rows(points, self.samples.blend, scales)
        self._inland = np.clip(template.to_rim(points) / SPACINGS[self.samples.level] - 1.5, 0, 1)
        self._stage, self._tuning = stage, model.tuning
        self._doubt = 1 if model.statistics else UNTRAINED
        self._moments = (generic_moments()[None],) * 2
        if model.statistics:
            self._moments = model.statistics[stage].moved(template.to_unit).at(points, self.normals)
        self._weights: dict[tuple[object, ...], Floats] = {}

    def tuned(self, tuning: Tuning) -> "Matcher":
        other = copy(self)
        other._tuning = tuning
        return other

    def weights(self, present: Bools) -> Floats:
        """(q, F, eigenvectors) the paper's gamma, from only the features that are present."""
        if (key := (present.tobytes(), self._tuning.trust, self._tuning.eigenvectors)) not in self._weights:
            trust = np.array(self._tuning.trust)
            used = np.flatnonzero(present & (trust > 0))
            matching, random = (moments[:, used][:, :, used] for moments in self._moments)
            matching = matching + np.diag(noise_floor(self.samples.level)[used] ** 2)
            # Without training there is nothing to rank the eigenvectors by.
            count = self._tuning.eigenvectors if len(matching) > 1 else len(used)
            found = oriented_pca(matching / np.outer(trust[used], trust[used]), random, count)
            weights = np.zeros((len(self.normals), len(NAMES), found.shape[2]), np.float32)
            weights[:, used] = found
            self._weights[key] = weights
        return self._weights[key]

    def importance(self, fields: Fields) -> Floats:
        """(q, F) how firmly each feature holds each sample: the size of its weights times its slope."""
        slopes = fields.at(self.rows.points, self.samples.level, self.normals).gradients
        return length(self.weights(fields.present)) * np.linalg.norm(slopes, axis=1)

    def variance(self, feature: int) -> Floats:
        """(q,) of one feature between corresponding points, as learned."""
        return self._moments[0][:, feature, feature]

    def agreement(self, state: State, fields: Fields, feature: int) -> float:
        """How strongly the target shows the reference's pattern of a feature; 1 is in full."""
        level, pose = self.samples.level, state.pose
        seen = fields.at(pose(state.place(self.rows)), level, pose.turn(self.normals))
        touching = seen.support * (np.abs(seen.values[:, DISTANCE]) < SPACINGS[level])
        moments = np.cov(
            self.expected[:, feature],
            seen.values[:, feature],
            aweights=self.samples.areas * touching + 1e-30,
            ddof=0,
        )
        return float(moments[0, 1] / (moments[0, 0] + 1e-30))

    def facing(self, deformed: Surface) -> Floats:
        return unit(self.samples.blend @ deformed.normals)

    def match(
        self, state: State, fields: Fields, present: Bools, facing: Floats, clutter: Floats | float
    ) -> Match:
        samples, pose, weights = self.samples, state.pose, self.weights(present)
        placed = state.place(self.rows)
        seen = fields.at(pose(placed), samples.level, pose.turn(facing))
        turn = np.eye(len(NAMES), dtype=np.float32)
        turn[NORMAL, NORMAL] = pose.rotation
        values = seen.values @ turn
        gradients = (seen.gradients.reshape(-1, len(NAMES)) @ turn).reshape(seen.gradients.shape)
        differences = values - self.expected
        if state.looseness > 1:  # the less alike the two are, the less any feature of shape is preserved
            weights = weights / np.where(OF_SHAPE, state.looseness, 1).astype(np.float32)[:, None]
        residuals = (differences[:, None] @ weights)[:, 0]
        jacobians = (pose.scale * pose.rotation.T).astype(np.float32) @ (gradients @ weights)

        mismatch = dot(residuals, residuals)
        usual = (
            max(weighted_median(mismatch, seen.support * samples.areas), 1)
            * (self._doubt * state.looseness) ** 2
        )
        feet = placed - samples.heights[:, None] * facing
        coverage = Coverage(feet, facing, samples.areas, SPACINGS[samples.level])
        belief = seen.support * coverage.claims(differences[:, DISTANCE], values[:, NORMAL])
        belief /= (1 + mismatch / (TOLERATED * usual)) ** 2

        # The surface lies somewhere beneath clutter, which may therefore press on it but never pull.
        belief *= 1 - clutter * (differences[:, DISTANCE] < 0)

        evidence = self._tuning.evidence[self._stage]
        weighted = jacobians * (belief * samples.areas * evidence).astype(np.float32)[:, None, None]
        hessians = weighted @ np.ascontiguousarray(jacobians.transpose(0, 2, 1))
        slopes = np.einsum("qdm,qm->qd", weighted, residuals)
        if self._stage == 0:
            moved = max(weighted_median(length(placed - self.rows.points), samples.areas), LEAST_MOTION)
            pulls = coverage.pulls(
                fields.pyramid.clouds[samples.level].moved(pose.inverse()), self._inland, moved
            )
            precision = (1 - clutter) * evidence / noise_floor(samples.level)[DISTANCE] ** 2
            for total, part in zip((hessians, slopes), pulls, strict=True):
                total += (precision * part.T).T
        return Match(
            Term(self.rows, hessians, slopes), values, seen.support * (1 - clutter), belief * (1 - clutter)
        )
