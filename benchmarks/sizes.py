"""Time and peak memory of the whole `densecorr warp` command on meshes far larger than those of speed.py."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import COMMAND, measure
from meshes import elsewhere, refined, write

from densecorr.core import head_model


def report(label: str, words: Sequence[str | Path]) -> None:
    with TemporaryDirectory() as out:
        cost = measure([*COMMAND, "warp", *words, "-o", out])
        verdict = Path(out, "report.csv").read_text("utf-8-sig").splitlines()[1].split(",")[1]
    print(f"| {label} | {cost.wall:.1f} | {cost.gigabytes:.1f} | {verdict} |", flush=True)


def main() -> None:
    model, rng = head_model(), np.random.default_rng(0)
    base, person = model.draw(rng), elsewhere(model.draw(rng))
    print("| Case | Seconds | Peak GB | Verdict |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        base_file, scan = write(refined(base, 500_000), folder / "base.ply"), folder / "scan.ply"
        both: list[str | Path] = ["--reference", base_file, write(refined(person, 50_000), scan)]
        report("Reference of 500,000 vertices, untrained", both)
        report("The same with the head model carried onto it", ["--model", "head", *both])
        for count, suffix in ((2_000_000, "ply"), (2_000_000, "obj"), (10_000_000, "ply")):
            target = write(refined(person, count), folder / f"{count}.{suffix}")
            report(f"Target of {count:,} vertices, {suffix.upper()}", [target])


if __name__ == "__main__":
    main()
