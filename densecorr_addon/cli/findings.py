"""What the commands of the statistics share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...core import InputError, Mesh
from ...core.formats.page import write_page
from ...core.statistics.distribution import printed
from ...core.statistics.jobs import Findings
from ..files.read import read_mesh
from .console import Console
from .outputs import distinct_stems, prepare


def named_meshes(paths: Sequence[Path]) -> Iterator[Mesh]:
    for path, stem in zip(paths, distinct_stems(paths), strict=True):
        yield replace(read_mesh(path), name=stem)


def reserve(output: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]) -> None:
    """The suffix is checked, since `-o *.ply` would otherwise write over the first mesh."""
    if output:
        if output.suffix.lower() not in suffixes:
            raise InputError(f"{output}: this output's name must end in {suffixes[0]}")
        prepare([output], inputs)


def deliver(found: Findings, table: Path | None, page: Path | None, console: Console) -> None:
    if found.facts:
        console.say(printed(found.facts))
    for note in found.notes:
        console.warn(note)
    if table and found.scores:
        found.scores.write(table)
        console.say(f"Scores of {len(found.scores.names)} shapes: {table}")
    if page:
        write_page(page, found.page)
        console.say(f"Page: {page}")
