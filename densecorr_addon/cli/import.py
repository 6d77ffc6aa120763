"""`densecorr import`."""

from argparse import Namespace

from ...core import save_model
from ...core.formats.statismo import import_model
from .console import Console
from .outputs import prepare


def run(options: Namespace, console: Console) -> int:
    prepare([options.output], [options.file])
    model = import_model(options.file)
    save_model(model, options.output)
    parts = f"{len(model.shape)} shape and {len(model.colour)} colour components"
    console.say(f"Imported {parts} on {len(model.mesh.vertices):,} vertices: {options.output}")
    return 0
