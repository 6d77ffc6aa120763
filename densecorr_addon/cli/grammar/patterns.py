"""Patterns among file names, which the shells of Windows pass on as they are."""

import argparse
import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .common import is_pattern


class Files(argparse.Action):
    """Adds paths, with each pattern's matches in the order of their names. One without a match stays."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        options: argparse.Namespace,
        words: str | Sequence[Any] | None,
        flag: str | None = None,
    ) -> None:
        paths = list(getattr(options, self.dest) or ())
        for word in words or ():
            matches = glob.glob(word, recursive=True) if is_pattern(Path(word)) else []  # noqa: PTH207
            paths += map(Path, sorted(matches) or [word])
        setattr(options, self.dest, paths)
