"""`densecorr train`."""

from argparse import Namespace

from ...core import InputError, save_model, train
from ..files.read import SUFFIXES, mesh_files, read_mesh
from .console import Console
from .outputs import prepare


def run(options: Namespace, console: Console) -> int:
    paths = mesh_files(options.collection)
    if not paths:
        raise InputError(f"{options.collection}: the folder holds no mesh files ({' '.join(SUFFIXES)})")
    prepare([options.output], paths)
    members = (read_mesh(path, groups=path == paths[0]) for path in paths)
    model = train(members, console.progress, count=len(paths))
    save_model(model, options.output)
    console.say(
        f"Trained on {model.members} meshes of {len(model.mesh.vertices):,} vertices: {options.output}"
    )
    return 0
