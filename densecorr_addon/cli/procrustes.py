"""`densecorr procrustes`."""

from argparse import Namespace

from ...core.statistics.jobs import Wishes, analyse_landmarks, analyse_meshes
from ...core.statistics.specimens import read_landmark_sets
from ..files.read import SUFFIXES
from .console import Console
from .findings import deliver, named_meshes, reserve
from .outputs import distinct_stems


def run(options: Namespace, console: Console) -> int:
    paths = options.files
    reserve(options.output, (".csv",), paths)
    reserve(options.page, (".html", ".htm"), paths)
    title = options.page.stem if options.page else ""
    wishes = Wishes(options.components, options.normalised, not options.keep_size, options.common, title)
    if paths[0].suffix.lower() in SUFFIXES:
        found = analyse_meshes(named_meshes(paths), len(paths), wishes, console.progress)
    else:
        names = distinct_stems([path.with_name(path.name.replace(".mrk.json", ".json")) for path in paths])
        sets = [
            each for path, name in zip(paths, names, strict=True) for each in read_landmark_sets(path, name)
        ]
        found = analyse_landmarks(sets, wishes, console.progress)
    deliver(found, options.output, options.page, console)
    return 0
