"""The files that `warp` reads and writes."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from ....core import Mesh, Model
from ....core.formats.obj import texture_files
from ...controls import HEAD, LANDMARK_FORMATS
from ...files.read import read_mesh
from ...inputs import named_model
from .ledger import Ledger


class Outputs(NamedTuple):
    """Of one target. What the options do not ask for is None."""

    result: Path
    measures: Path | None
    landmarks: Path | None
    morph: Path | None
    material: Path | None = None
    image: Path | None = None

    @classmethod
    def of(cls, options: Namespace, stem: str) -> "Outputs":
        folder, suffix = options.output, LANDMARK_FORMATS[(options.landmark_format or "csv").upper()][0]
        return cls(
            result := folder / f"{stem}.obj",
            folder / f"{stem}.vertices.csv" if options.per_vertex else None,
            folder / f"{stem}.landmarks{suffix}" if options.landmarks or options.landmark_format else None,
            Ledger(folder).file(stem, ".npz") if options.morph else None,
            *(() if options.texture is None else texture_files(result)),
        )


def model_name(options: Namespace) -> str | None:
    return options.model or (None if options.reference else HEAD)


def model_and_reference(options: Namespace) -> tuple[Model | None, Mesh]:
    model = named_model(name) if (name := model_name(options)) else None
    if model and not options.reference:
        return model, model.mesh
    return model, read_mesh(options.reference, groups=bool(options.exclude or options.pin), as_reference=True)
