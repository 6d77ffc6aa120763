"""Points that are tied to a known place: markers, and pinned regions."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import Similarity
from .prior import POSE, Rows
from .step import State, Term


@dataclass(frozen=True, eq=False)
class Anchors:
    rows: Rows
    goals: Floats  # (k, 3)
    precisions: Floats  # (k,)
    on_target: bool = True  # else the goals lie in the reference's frame, whatever the pose
    are_markers: bool = False
    lead: bool = False  # they are met before any feature is compared

    def seen_from(self, frame: Similarity) -> "Anchors":
        """With goals on the target taken from its coordinates into an attempt's frame."""
        return replace(self, goals=frame.inverse()(self.goals)) if self.on_target else self

    def gaps(self, state: State) -> Floats:
        return state.place(self.rows) - (state.pose.inverse()(self.goals) if self.on_target else self.goals)

    def term(self, state: State, beside: Rows) -> Term:
        rows = self.rows.like(beside)
        if not self.on_target:
            rows = replace(rows, dense=rows.dense * (np.arange(rows.dense.shape[1]) >= POSE))
        precisions = self.precisions.astype(np.float32)[:, None]
        hessians = precisions[:, :, None] * np.eye(3, dtype=np.float32)
        return Term(rows, hessians, precisions * self.gaps(state).astype(np.float32))
