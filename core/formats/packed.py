"""A model as the bytes of its file, the form in which a .blend keeps it and the worker is sent it."""

import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..errors import InputError
from ..model.model import Model
from .model_file import HDF5_SUFFIXES, read_model, write_model
from .statismo import import_model


@dataclass(frozen=True)
class PackedModel:
    content: bytes
    name: str

    @classmethod
    def of(cls, model: Model, name: str) -> "PackedModel":
        write_model(model, stream := io.BytesIO())
        return cls(stream.getvalue(), name)

    @classmethod
    def from_file(cls, path: Path) -> "PackedModel":
        """Of a model file, or of a Statismo model, which is imported."""
        if path.suffix.lower() in HDF5_SUFFIXES:
            return cls.of(import_model(path), path.stem)
        try:
            return cls(path.read_bytes(), path.name)
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror})") from error

    @property
    def model(self) -> Model:
        return _unpacked(self)


@lru_cache(maxsize=1)
def _unpacked(packed: PackedModel) -> Model:
    return read_model(io.BytesIO(packed.content), Path(packed.name))
