"""Things that are made when they are first asked for: a package's modules and names, and a list's items."""

import ast
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")


def exported(file: str) -> dict[str, str]:
    """The module of each name that a package's file imports, for type checkers alone, as `name as name`."""
    imports = (
        n for n in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(n, ast.ImportFrom) and n.module
    )
    return {each.name: f".{node.module}" for node in imports for each in node.names if each.asname}


def on_demand(package: str, homes: Mapping[str, str] = {}) -> Callable[[str], object]:
    """A package's `__getattr__`, which imports a submodule, or a name from the one that `homes` gives.

    It lets Blender start, and `--help` answer, without loading numpy and scipy.
    """

    def find(name: str) -> object:
        if name in homes:
            setattr(sys.modules[package], name, found := getattr(import_module(homes[name], package), name))
            return found
        if not name.isidentifier() or not find_spec(f".{name}", package):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f".{name}", package)

    return find


class Lazy(Sequence[Item]):
    """Makes each item anew when it is asked for, so that only one need be in memory."""

    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self._indices, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Item:  # type: ignore[override]  # it takes no slices
        return self._make(self._indices[index])
