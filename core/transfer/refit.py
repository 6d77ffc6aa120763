"""A rig in the shape of a fit: its meshes, their shape keys, and its bones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import Similarity
from ..progress import Progress, silent
from .assembly import Assembly, Rigged


@dataclass(frozen=True, eq=False)
class Refit:
    """Everything is in the coordinates of the fitted vertices."""

    meshes: tuple[Rigged, ...]  # the reference, then its attachments
    bones: Floats  # (b, 2, 3) heads and tails
    turns: Floats  # (b, 3, 3) the linear map at each bone's head
    pose: Similarity  # the part of the change that is only place and size


def refit(
    reference: Rigged,
    fitted: Floats,
    attachments: Sequence[Rigged] = (),
    bones: Floats | None = None,
    progress: Progress = silent,
) -> Refit:
    """The rig once the reference's vertices have gone to `fitted` (n, 3).

    `attachments` and `bones` (b, 2, 3) are in the reference's coordinates. Keys of one name act together.
    """
    progress("Seating the parts", 0)
    rig = Assembly(reference, fitted, attachments)
    keys = rig.keys(progress)
    meshes = tuple(
        Rigged(replace(own.mesh, vertices=rig.vertices[span]), {name: keys[name][span] for name in own.keys})
        for own, span in zip(rig.members, rig.spans, strict=True)
    )
    return Refit(meshes, *rig.bones(np.zeros((0, 2, 3)) if bones is None else np.asarray(bones)), rig.pose)
