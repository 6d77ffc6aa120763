"""Stems for results, such that none takes the place of another scan's, in this run or an earlier one."""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from ....core.formats.obj import is_result
from ..outputs import identity
from .ledger import Ledger


def result_stems(ledger: Ledger, sources: Sequence[Path], inputs: Iterable[Path]) -> list[str]:
    """A source keeps the stem that it had. Others get their own, or -2, -3 and so on if that is taken.

    Case is ignored, as some file systems do.
    """
    stems, given, owners = dict[Path, str](), set[str](), ledger.owners()
    for source in sources:
        own = source.stem.casefold()
        had = (stem for name in ledger.names(source) for stem in owners.get(name, ()))
        if stem := next((stem for stem in had if stem.startswith(own) and stem not in given), None):
            stems[source] = source.stem + stem.removeprefix(own)
            given.add(stem)

    wanted, guarded = {source.stem.casefold() for source in sources}, set(map(identity, inputs))
    present = {path.stem.casefold(): path for path in ledger.folder.glob("*.[oO][bB][jJ]")}

    def is_free(stem: str, numbered: bool) -> bool:
        if stem in given or (numbered and stem in wanted):
            return False
        if there := present.get(stem):
            # A raw input in a result's place would be taken for the result, so `prepare` is to refuse it.
            return not numbered and identity(there) in guarded and not is_result(there)
        return not ledger.has_files(stem)

    for source in (source for source in sources if source not in stems):
        names = chain([source.stem], (f"{source.stem}-{number}" for number in count(2)))
        stems[source] = next(name for name in names if is_free(name.casefold(), name != source.stem))
        given.add(stems[source].casefold())
    return [stems[source] for source in sources]
