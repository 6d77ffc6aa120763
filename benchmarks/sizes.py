"""Time and peak memory of the whole `densecorr warp` command on large meshes. For Linux and macOS."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory

import numpy as np

from densecorr.core import Mesh, head_model
from densecorr.core.formats.obj import ObjWriter
from densecorr.core.geometry.topology import find_edges

COMMAND = "import sys; from densecorr.densecorr_addon.cli.main import main; sys.exit(main())"


def refined(mesh: Mesh, least: int) -> Mesh:
    """With triangles split in four, and then some in three, until it has `least` vertices."""
    vertices, triangles = mesh.vertices, mesh.triangles.astype(np.int64)
    while 4 * len(vertices) < least:
        ends = find_edges(triangles).ends.astype(np.int64)
        sides = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2))
        middles = len(vertices) + np.searchsorted(ends @ [2**32, 1], sides @ [2**32, 1])
        vertices = np.r_[vertices, vertices[ends].mean(axis=1)]
        triangles = np.c_[triangles, middles][:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)
    while (lacking := least - len(vertices)) > 0:
        some, rest = triangles[:lacking], triangles[lacking:]
        fans = np.c_[some, len(vertices) + np.arange(len(some))][:, [0, 1, 3, 1, 2, 3, 2, 0, 3]]
        vertices, triangles = np.r_[vertices, vertices[some].mean(axis=1)], np.r_[rest, fans.reshape(-1, 3)]
    return Mesh.from_faces(vertices, triangles)


def write(mesh: Mesh, path: Path) -> Path:
    if path.suffix == ".obj":
        ObjWriter(mesh).write(mesh.vertices, path)
        return path
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.vertices)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(mesh.triangles)}"]
    header += ["property list uchar int vertex_indices", "end_header", ""]
    faces = np.empty(len(mesh.triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, mesh.triangles
    path.write_bytes("\n".join(header).encode() + mesh.vertices.astype("<f4").tobytes() + faces.tobytes())
    return path


def measure(label: str, words: Sequence[str | Path], out: Path) -> None:
    start = time.perf_counter()
    process = Popen(
        [sys.executable, "-c", COMMAND, "warp", *words, "-o", out], stdout=DEVNULL, stderr=DEVNULL
    )
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    verdict = (out / "report.csv").read_text("utf-8-sig").splitlines()[1].split(",")[1]
    print(f"| {label} | {time.perf_counter() - start:.1f} | {peak:.1f} | {verdict} |", flush=True)


def main() -> None:
    model, rng = head_model(), np.random.default_rng(0)
    base, person = model.draw(rng), model.draw(rng)
    # Millimetres and another pose, so that the search runs too.
    person = Mesh.from_faces(1000 * person.vertices[:, [1, 2, 0]], person.triangles)
    print("| Case | Seconds | Peak GB | Verdict |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak counts from its parent's, so the largest mesh is made last.
        base_file, scan = write(refined(base, 500_000), folder / "base.ply"), folder / "scan.ply"
        both: list[str | Path] = ["--reference", base_file, write(refined(person, 50_000), scan)]
        measure("Reference of 500,000 vertices, untrained", both, folder / "out")
        measure("The same with the head model carried onto it", ["--model", "head", *both], folder / "out")
        for count, suffix in ((50_000, "ply"), (2_000_000, "ply"), (2_000_000, "obj"), (10_000_000, "ply")):
            target = write(refined(person, count), folder / f"{count}.{suffix}")
            measure(f"Target of {count:,} vertices, {suffix.upper()}", [target], folder / "out")


if __name__ == "__main__":
    main()
