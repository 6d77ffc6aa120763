"""A batch's scans, and the names of their results."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...core.errors import listed
from ...core.formats.atomic import atomic
from ...core.formats.obj import is_result
from ..controls import frame_order
from .inputs import find_files
from .ledger import Ledger, content, holds_data, identity, numbered

LONGEST_STEM = 220  # bytes, which leaves room for our endings within the usual 255


def find_scans(
    words: Sequence[Path], ledger: Ledger, warn: Callable[[str], None], frames: bool = False
) -> list[Path]:
    """Each mesh file once, in the order given, without the results of earlier runs that lie among them.

    Within a folder or a pattern, `frames` go by their numbers.
    """
    found: dict[str, Path] = {}
    results = set[str]()
    for word in words:
        paths = find_files([word], "mesh")
        for path in sorted(paths, key=lambda each: frame_order(str(each))) if frames else paths:
            found.setdefault(real := os.path.realpath(path), path)
            # A shell turns a pattern into names, so in the output folder not even a name counts as a wish.
            if (path != word or Path(real).parent == ledger.folder.resolve()) and _wrote(ledger, path):
                results.add(real)
    if len(results) == len(found):  # then they are what is meant
        results.clear()
    if results:
        warn(f"Left out as results of earlier runs: {listed([found[real].name for real in sorted(results)])}")
    return [path for real, path in found.items() if real not in results]


def note_scene(ledger: Ledger, path: Path) -> None:
    """So that it is not taken for a scan, under any name."""
    with atomic(ledger.file(str(content(path)), ".scene")) as scratch:
        scratch.touch()


def _wrote(ledger: Ledger, path: Path) -> bool:
    if path.suffix in (".blend", ".glb") and any(ledger.own.glob("*.scene")):
        return ledger.file(str(content(path)), ".scene").exists()
    return path.suffix == ".obj" and is_result(path)


def result_stems(
    ledger: Ledger, sources: Sequence[Path], inputs: Iterable[Path], endings: Sequence[str] = (".obj",)
) -> list[str]:
    """A source keeps the stem that it had. Others get their own, or -2, -3 and so on if that is taken.

    It is taken by another result, or by any file with one of the `endings`. Case is ignored, as some file
    systems do.
    """
    stems, given, owners = dict[int, str](), set[str](), dict[str, list[str]]()
    for known, record in ledger.records():
        for name in record.get("source", ()):
            owners.setdefault(name, []).append(known)
    natural = [_shortened(source.stem) for source in sources]
    for index, (source, own) in enumerate(zip(sources, map(str.casefold, natural), strict=True)):
        had = (stem for name in ledger.names(source) for stem in owners.get(name, ()))
        if stem := next((stem for stem in had if stem.startswith(own) and stem not in given), None):
            stems[index] = natural[index] + stem.removeprefix(own)
            given.add(stem)

    wanted, guarded = set(map(str.casefold, natural)), set(map(identity, inputs))
    present = {path.name.casefold(): path for path in ledger.folder.glob("*") if path.is_file()}

    def is_free(stem: str, is_numbered: bool) -> bool:
        if stem in given or (is_numbered and stem in wanted):
            return False
        if there := next(filter(None, (present.get(stem + ending) for ending in endings)), None):
            # A raw input in a result's place would be taken for the result, so `Outputs` is to refuse it.
            return not is_numbered and identity(there) in guarded and not is_result(there)
        return not any(map(holds_data, ledger.claimed(stem)))

    for index, own in enumerate(natural):
        if index not in stems:
            stems[index] = next(name for name in numbered(own) if is_free(name.casefold(), name != own))
            given.add(stems[index].casefold())
    return [stems[index] for index in range(len(sources))]


def _shortened(stem: str) -> str:
    while len(os.fsencode(stem)) > LONGEST_STEM:
        stem = stem[:-1]
    return stem
