"""The results of a sequence as an animation: keyed expression weights, or a shape key for each frame."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core import InputError, Settings
from ...core.formats.packed import PackedModel
from ...core.jobs import expression_keys
from ..controls import frame_order
from ..markers.objects import subject
from ..runtime.steps import Status, Steps, remote
from ..scene.read import world_matrix
from ..scene.write import add_keys, key_names, require_relative_keys
from ..warp.properties import StoredResult
from ..warp.results import outcome
from .animation import key_frames, key_weights
from .baking import add_morph


def bake_take(
    results: Sequence[StoredResult], start: int, as_weights: bool, model: PackedModel | None
) -> Steps[str]:
    """A failed frame gets no keyframes, so its neighbours bridge it. Returns what was done."""
    reference, ordered = results[0].reference, sorted(results, key=lambda each: frame_order(each.name))
    usable = {start + index: each.name for index, each in enumerate(ordered) if each.verdict != "failed"}
    if not usable:
        raise InputError("Every frame has failed, so there is nothing to animate")
    stored, offsets, weights = results[0].id_data.densecorr.results, {}, dict[int, Mapping[str, float]]()
    for frame, name in usable.items():
        yield Status(f"Reading {name}", len(weights) / len(usable))
        found = outcome(stored[name])
        weights[frame], offsets[frame] = found.expression, None if as_weights else found.offsets
    require_relative_keys(reference)
    if as_weights:
        if not (used := {name for each in weights.values() for name, weight in each.items() if weight}):
            raise InputError(
                "The warp found no expression; warp with the head model or with shape keys, or bake frames"
            )
        if lacking := used.difference(key_names(reference)):
            own = yield from subject(reference, at_rest=True, keys=True)
            carried = yield from remote(expression_keys, model, own, Settings())
            if lacking - carried.keys():
                raise InputError(
                    f"The shape key '{min(lacking - carried.keys())}' has gone since the warp; warp again"
                )
            inward = np.linalg.inv(world_matrix(reference)[:3, :3]).T
            add_keys(reference, {name: each @ inward for name, each in carried.items() if name in lacking})
        key_weights(reference, weights)
    else:
        keys = {
            frame: add_morph(reference, usable[frame], each, None).name
            for frame, each in offsets.items()
            if each is not None
        }
        key_frames(reference, keys)
        for frame, key in keys.items():
            stored[usable[frame]].key = key
    return f"Animated {len(usable)} of {len(ordered)} frames, from {start} to {start + len(ordered) - 1}"
