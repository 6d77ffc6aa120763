"""`densecorr train`."""

from argparse import Namespace

from ...core import InputError, save_model, train
from ...core.formats.labels import read_labels
from ...core.morphable.attributes import with_attributes
from ...core.morphable.labels import checked_table
from ...core.morphable.landmarks import with_landmarks
from ..files.read import SUFFIXES, mesh_files, read_mesh
from ..inputs import reference_landmarks
from .console import Console
from .outputs import prepare


def run(options: Namespace, console: Console) -> int:
    paths = mesh_files(options.collection)
    if not paths:
        raise InputError(f"{options.collection}: the folder holds no mesh files ({' '.join(SUFFIXES)})")
    prepare([options.output], filter(None, [*paths, options.labels, options.landmarks]))
    labels = read_labels(options.labels) if options.labels else None
    if labels is not None:
        for note in checked_table(labels, [path.name for path in paths])[1]:
            console.warn(note)
    first = read_mesh(paths[0]) if options.landmarks else None
    landmarks = first and reference_landmarks(options.landmarks, first, None, "--landmarks")
    members = (read_mesh(path, groups=path == paths[0]) for path in paths)
    model = train(members, console.progress, count=len(paths))
    if first and landmarks:
        model = with_landmarks(model, first, landmarks)
    if labels is not None:
        model = with_attributes(model, map(read_mesh, paths), labels)
        console.say(f"Attributes: {', '.join(each.name for each in model.attributes)}")
    save_model(model, options.output)
    console.say(
        f"Trained on {model.members} meshes of {len(model.mesh.vertices):,} vertices: {options.output}"
    )
    return 0
