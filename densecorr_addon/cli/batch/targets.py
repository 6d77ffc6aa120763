"""The mesh files that files, folders and patterns on the command line stand for."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from ....core import InputError
from ....core.errors import listed
from ...files.read import SUFFIXES, mesh_files
from ..console import Console
from ..grammar.common import is_pattern
from .ledger import Ledger


def find_targets(words: Sequence[Path], ledger: Ledger, console: Console) -> list[Path]:
    """Each file once, in the order given, without the results of earlier runs that lie among the scans."""
    found: dict[str, Path] = {}
    results = set[str]()
    for word in words:
        paths = files_meant(word)
        for path in paths:
            found.setdefault(real := os.path.realpath(path), path)
            # A shell turns a pattern into names, so in the output folder not even a name counts as a wish.
            in_output = Path(real).parent == ledger.folder.resolve()
            if (paths != [word] or in_output) and ledger.wrote(path):
                results.add(real)
    if len(results) == len(found):  # then they are what is meant
        results.clear()
    if results:
        console.warn(
            f"Left out as results of earlier runs: {listed([found[real].name for real in sorted(results)])}"
        )
    return [path for real, path in found.items() if real not in results]


def files_meant(word: Path) -> list[Path]:
    """The mesh files in a folder or that match a pattern, which Windows' shells leave to us; or one file."""
    if os.path.isdir(word):  # noqa: PTH112  # Path's own raises for a name that is too long
        paths = [path for path in mesh_files(word) if not path.is_dir()]
    elif not is_pattern(word):
        return [word]
    else:
        matches = sorted(map(Path, glob.glob(str(word), recursive=True)))  # noqa: PTH207  # may be absolute
        paths = [path for path in matches if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    if not paths:
        raise InputError(f"{word}: no mesh file was found ({' '.join(SUFFIXES)})")
    return paths
