"""Direct solves of the sparse systems that smoothing over a mesh gives."""

from collections.abc import Callable

from scipy.sparse import spmatrix
from scipy.sparse.linalg import splu

from .arrays import Floats


def factorised(system: spmatrix) -> Callable[[Floats], Floats]:
    """The solver of a system that is symmetric and positive definite, or nearly so."""
    # Unless `relax` is 1, SuperLU pads columns with zeros, which on a subdivided mesh is 20 times slower.
    return splu(
        system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True}
    ).solve
