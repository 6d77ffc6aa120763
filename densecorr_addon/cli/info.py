"""`densecorr info`."""

from argparse import Namespace

from ...core.formats.packed import PackedModel
from ...core.statistics.jobs import Wishes, describe
from ..inputs import model_path
from .console import Console
from .findings import deliver, reserve


def run(options: Namespace, console: Console) -> int:
    path = model_path(options.model)
    reserve(options.output, (".html", ".htm"), [path])
    wishes = Wishes(options.components, title=path.stem if options.output else "")
    deliver(describe(PackedModel.from_file(path), wishes, console.progress), None, options.output, console)
    return 0
