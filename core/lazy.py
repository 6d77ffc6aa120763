"""A sequence whose items are made when they are asked for, so that only one need be in memory."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Lazy(Sequence[Item]):
    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self._indices, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Item:  # type: ignore[override]  # it takes no slices
        return self._make(self._indices[index])
