"""`densecorr transfer`."""

from argparse import Namespace

import bpy

from ..controls import LAYERS, layer_summary
from ..scene.result import Outcome
from ..scene.rig_transfer import transfer_to_target
from ..steps import finish
from .console import Console
from .rig_job import run_on_rig


def run(options: Namespace, console: Console) -> int:
    def carry(outcome: Outcome) -> list[bpy.types.Object | None]:
        counts = finish(transfer_to_target(outcome, LAYERS.keys() - options.skip), console.progress)
        console.say(f"Transferred {layer_summary(counts)}")
        return [outcome.target]

    return run_on_rig(options, console, carry)
