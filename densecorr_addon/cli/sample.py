"""`densecorr sample`."""

from argparse import Namespace

import numpy as np

from ...core import InputError, Model
from ...core.formats.landmarks.coordinates import is_number, number_in
from ...core.formats.obj import ObjWriter
from ...core.formats.report import write_table
from ...core.morphable.labels import categories
from ...core.morphable.morphable import Morphable
from ..inputs import model_path, named_model
from .console import Console
from .faces import face_columns
from .outputs import prepare

MOST = 100_000


def run(options: Namespace, console: Console) -> int:
    if options.n > MOST:
        raise InputError(f"{options.n:,} samples are more than the limit of {MOST:,}")
    model = named_model(options.model)
    morphable, labels = Morphable(model, options.region), dict(_label(model, *each) for each in options.set)
    rng = np.random.default_rng(options.seed)
    faces = [morphable.random(rng, options.spread, labels) for _ in range(options.n)]
    digits, table = max(3, len(str(options.n))), options.output / "samples.csv"
    paths = [options.output / f"sample{number:0{digits}}.obj" for number in range(1, options.n + 1)]
    prepare([table, *paths], [model_path(options.model)])
    writer, rows = ObjWriter(model.mesh), list[dict[str, str | float]]()
    for path, drawn in zip(paths, faces, strict=True):
        console.progress(path.name, len(rows) / options.n)
        mesh = morphable.mesh(face := drawn.caricature(options.caricature))
        writer.write(mesh.vertices, path, colours=mesh.colours)
        rows.append({"name": path.stem, **face_columns(model, face)})
    write_table(table, list(rows[0]), rows)
    console.say(f"Samples: {options.n}. Their weights: {table}")
    return 0


def _label(model: Model, name: str, word: str) -> tuple[str, float]:
    """An attribute of two categories goes by its short name too, and takes either of them."""
    names = (each.name for each in model.attributes)
    short = {categories(each)[0].casefold(): each for each in names}
    name = short.get(name.casefold(), name)
    words = categories(name)[1]
    if word.casefold() in words:
        return name, words[word.casefold()]
    if not is_number(word):
        raise InputError(f"--set {name}: {word!r} is not {' or '.join(['a number', *map(repr, words)])}")
    return name, number_in(f"--set {name}", word, ".")
