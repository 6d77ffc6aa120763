"""`densecorr refit`."""

from argparse import Namespace

import bpy

from ..scene.result import Outcome
from ..scene.rig_refit import refit_objects
from ..steps import finish
from .console import Console
from .rig_job import run_on_rig


def run(options: Namespace, console: Console) -> int:
    def carry(outcome: Outcome) -> list[bpy.types.Object]:
        copies = finish(refit_objects(outcome), console.progress)
        # The originals are not written, and engines and scripts know the parts of a rig by their names.
        for original, copy in copies.items():
            for old, new in ((original, copy), (original.data, copy.data)):
                if old != new and not old.library:
                    name, old.name = old.name, "Original"
                    new.name = name
        return list(copies.values())

    return run_on_rig(options, console, carry)
