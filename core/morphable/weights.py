"""Between weights of components and changes at the vertices."""

from functools import lru_cache

import numpy as np

from ..arrays import Floats, batches
from ..errors import InputError
from ..model.components import Components

BATCH = 4000  # vertices


def change_of(components: Components, weights: Floats) -> Floats:
    if np.shape(weights) != (len(components),):
        raise InputError(f"The model takes {len(components)} weights here, not {np.size(weights)}")
    return np.tensordot(np.asarray(weights, np.float32), components.offsets, 1)


def weights_of(components: Components, change: Floats) -> Floats:
    """Those whose change is nearest to the (n, 3) one."""
    return _inverse_gram(components) @ np.tensordot(components.offsets, change.astype(np.float32), 2)


def vertex_variances(offsets: Floats, covariance: Floats) -> Floats:
    """(n,) the mean square change under weights of that covariance."""
    blocks = (offsets[:, some] for some in batches(offsets.shape[1], BATCH))
    return np.concatenate([(np.tensordot(covariance, rows, 1) * rows).sum(axis=(0, 2)) for rows in blocks])


@lru_cache(maxsize=2)
def _inverse_gram(components: Components) -> Floats:
    """An imported model's components need not be orthogonal."""
    rows = components.offsets.reshape(len(components), 3 * components.offsets.shape[1])
    return np.linalg.inv((rows @ rows.T).astype(float))
