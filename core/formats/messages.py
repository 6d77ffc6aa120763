"""Values as bytes, for workers: a JSON tree beside raw arrays. Only our own dataclasses can be rebuilt."""

import hashlib
import json
import os
import struct
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .atomic import atomic

_PACKAGE = __name__.removesuffix(".core.formats.messages")  # its name differs between Blender and a worker
_SIZES = struct.Struct("<QQ")  # of the tree and of the arrays


def name_of(thing: Any) -> str:  # noqa: ANN401
    """A function's, class's or method's name within the package."""
    return f"{thing.__module__.removeprefix(_PACKAGE)}:{thing.__qualname__}"


def named(name: str) -> Any:  # noqa: ANN401
    module, _, attribute = name.partition(":")
    return reduce(getattr, attribute.split("."), import_module(_PACKAGE + module))


def write(file: BinaryIO, value: object) -> None:
    tree, *blocks = _encoded(value)
    file.writelines([_SIZES.pack(len(tree), sum(map(len, blocks))), tree, *blocks])
    file.flush()


def read(file: BinaryIO) -> Any:  # noqa: ANN401
    """The next value, or None if the writer has not finished it yet."""
    start = file.tell()
    left = os.fstat(file.fileno()).st_size - start - _SIZES.size
    if left < 0 or sum(sizes := _SIZES.unpack(file.read(_SIZES.size))) > left:
        file.seek(start)
        return None
    return _rebuilt(json.loads(file.read(sizes[0])), file)


def store(path: Path, value: object) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        write(file, value)


def stored(path: Path) -> Any:  # noqa: ANN401
    """None if there is no whole file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        return read(file)


def digest(value: object) -> bytes:
    """Equal for values with equal contents."""
    summary = hashlib.sha256()
    for block in _encoded(value):
        summary.update(block)
    return summary.digest()


def _encoded(value: object) -> list[memoryview]:
    blocks: list[memoryview] = []
    return [memoryview(json.dumps(_tree(value, blocks)).encode()), *blocks]


def _tree(value: object, blocks: list[memoryview]) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path):
        return ["path", str(value)]
    if isinstance(value, bytes):
        blocks.append(memoryview(value))
        return ["bytes", len(value)]
    if isinstance(value, np.ndarray):
        blocks.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        return ["array", value.dtype.str, value.shape]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", *(_tree(item, blocks) for item in value)]
    if isinstance(value, Mapping):
        return ["dict", {key: _tree(item, blocks) for key, item in value.items()}]
    if is_dataclass(value):
        return [name_of(type(value)), {f.name: _tree(getattr(value, f.name), blocks) for f in fields(value)}]
    raise TypeError(f"a {type(value).__name__} cannot be sent to a worker")


def _rebuilt(tree: object, file: BinaryIO) -> object:
    if not isinstance(tree, list):
        return tree
    kind, *parts = tree
    if kind == "path":
        return Path(parts[0])
    if kind == "bytes":
        return file.read(parts[0])
    if kind == "array":
        values = np.empty(parts[1], parts[0])
        file.readinto(values.reshape(-1).view(np.uint8).data)  # type: ignore[attr-defined]
        return values
    if kind in ("list", "tuple"):
        items = [_rebuilt(part, file) for part in parts]
        return items if kind == "list" else tuple(items)
    members = {key: _rebuilt(part, file) for key, part in parts[0].items()}
    if kind == "dict":
        return members
    if not (isinstance(made := named(kind), type) and is_dataclass(made)):
        raise TypeError(f"{kind} is no dataclass")
    return made(**members)
