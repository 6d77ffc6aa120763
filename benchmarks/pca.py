"""Time and peak memory of Procrustes analysis and PCA on 1,000 meshes of 50,000 vertices. For Linux.

With a command's name, `train` or `procrustes`, that whole command is measured on files instead.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import COMMAND
from meshes import refined, write
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, head_model
from densecorr.core.statistics.distribution import PointDistributionModel

MEMBERS, VERTICES = 1000, 50_000


def members() -> Iterator[Mesh]:
    """Heads in any pose and size, with noise so that all 999 components count."""
    head, rng = head_model(), np.random.default_rng(0)
    mean = refined(head.mesh, VERTICES)
    modes = np.array(
        [refined(replace(head.mesh, vertices=o), VERTICES).vertices for o in head.shape.offsets[:30]]
    )
    for index in range(MEMBERS):
        shape = mean.vertices + np.tensordot(rng.normal(size=len(modes)), modes, 1)
        shape += rng.uniform(-3e-4, 3e-4, shape.shape)
        turn = rng.uniform(1, 2) * Rotation.random(random_state=index).as_matrix()
        yield replace(mean, vertices=shape @ turn + rng.normal(size=3))


def report(what: str, who: int, start: float, before: float = 0) -> None:
    usage = resource.getrusage(who)
    processor = usage.ru_utime + usage.ru_stime - before
    print(
        f"{what}: {time.monotonic() - start:.1f} s ({processor:.1f} s of CPU), {usage.ru_maxrss / 1e6:.2f} GB"
    )


def main(command: str = "") -> None:
    if not command:
        shapes = [mesh.vertices for mesh in members()]
        start, before = time.monotonic(), time.process_time()
        print(PointDistributionModel.of(shapes))
        report("Alignment, PCA and summary, with the input held", resource.RUSAGE_SELF, start, before)
        return
    with TemporaryDirectory() as folder:
        files = [write(mesh, Path(folder, f"{index}.ply")) for index, mesh in enumerate(members())]
        inputs, output = ([Path(folder)], "m.densecorr") if command == "train" else (files, "scores.csv")
        start = time.monotonic()
        subprocess.run([*COMMAND, command, *inputs, "-o", Path(folder, output)], check=True)
        report(f"densecorr {command}", resource.RUSAGE_CHILDREN, start)


if __name__ == "__main__":
    main(*sys.argv[1:])
