"""A target's part in `--morph`, kept on disk so that it outlasts its worker and its run."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ....core.formats.atomic import atomic
from ....core.transfer.colour_bake import BakedColour


class Morph(NamedTuple):
    name: str
    offsets: Floats
    colour: BakedColour | None
    png: NDArray[np.uint8] | None

    def save(self, path: Path) -> None:
        arrays = {"offsets": self.offsets, "png": self.png, **(vars(self.colour) if self.colour else {})}
        with atomic(path) as scratch:
            np.savez(scratch, **{name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def load(cls, name: str, path: Path) -> "Morph":
        with np.load(path) as file:
            arrays = dict(file)
        offsets, png = arrays.pop("offsets"), arrays.pop("png", None)
        return cls(name, offsets, BakedColour(**arrays) if arrays else None, png)
