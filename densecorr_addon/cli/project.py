"""`densecorr project`."""

from argparse import Namespace

from ...core import InputError
from ...core.formats.packed import PackedModel
from ...core.statistics.jobs import Wishes, project
from ..files.read import mesh_files
from ..inputs import model_path
from .console import Console
from .findings import deliver, named_meshes, reserve


def run(options: Namespace, console: Console) -> int:
    model = model_path(options.model)
    paths = [path for given in options.meshes for path in (mesh_files(given) if given.is_dir() else [given])]
    if not paths:
        raise InputError(f"{options.meshes[0]}: the folder holds no mesh files")
    reserve(options.output, (".csv",), [model, *paths])
    wishes = Wishes(options.components, options.normalised)
    found = project(PackedModel.from_file(model), named_meshes(paths), len(paths), wishes, console.progress)
    deliver(found, options.output, None, console)
    return 0
