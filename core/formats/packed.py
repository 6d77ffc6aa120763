"""A model as the bytes of its file, the form in which a .blend keeps it and the worker is sent it."""

import hashlib
import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..model.model import Model
from .atomic import naming
from .model_file import HDF5_SUFFIXES, read_model, write_model
from .statismo import import_model


@dataclass(frozen=True)
class PackedModel:
    """The content and the name of a model file."""

    content: bytes
    name: str

    @classmethod
    def of(cls, model: Model, name: str) -> "PackedModel":
        write_model(model, stream := io.BytesIO())
        return cls(stream.getvalue(), name)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @classmethod
    def from_file(cls, path: Path) -> "PackedModel":
        """Of a model file, or of a Statismo model, which is imported."""
        if path.name.lower().endswith(HDF5_SUFFIXES):
            return cls.of(import_model(path), path.stem)
        with naming(path):
            return cls(path.read_bytes(), path.name)

    @property
    def model(self) -> Model:
        return _unpacked(self)


@lru_cache(maxsize=1)
def _unpacked(packed: PackedModel) -> Model:
    path = Path(packed.name)
    with naming(path):
        return read_model(io.BytesIO(packed.content), path.stem)
