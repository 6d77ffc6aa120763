"""Refits the complete ICT-FaceKit head to scans through the operators, and measures the result in mm.

    python benchmarks/rig.py ict_model.npz SCAN...

The .npz holds `neutral` and `expression` in cm, `expression_names`, `face_sizes`, `loop_verts`, `loop_uv`
and `landmarks68`. Lengths on a scan are scaled by the size of the fitted head. The columns are:

- seconds: processor time of the warp and of the refit.
- eyeball, teeth: the largest departure from a scaled copy, in percent of the part's mean radius.
- blink: the largest change, from the original's, of the four gaps between lid landmarks in a full blink.
- sunk: how much deeper than on the original the lids lie in the eyeballs, at rest or in a blink.
- lashes: the largest change in the distance from their roots to the skin, at rest or in a blink.
- jaw: the gap between the lips with jawOpen.
- close: the change in that gap with jawOpen and mouthClose together.
- crossings: pairs of crossing triangles of teeth and skin, at rest and with jawOpen. The original has 0 and
  36, on the inside of the upper lip.
- pierced: the keys in which teeth cross the skin that can be seen from outside, and do not on the original.
"""

# Blender's stubs make every pointer optional, and do not know the add-on.
# mypy: disable-error-code="arg-type, attr-defined, return-value, union-attr"

import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from scipy.spatial import cKDTree

import densecorr
from densecorr.core import Mesh
from densecorr.core.arrays import Floats, Ints, length
from densecorr.core.geometry.mesh import moved
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.model.template import Template
from densecorr.densecorr_addon.cli.rig import as_one, meshes_in
from densecorr.densecorr_addon.runtime.steps import finish
from densecorr.densecorr_addon.scene.read import bare_mesh, world_matrix
from densecorr.densecorr_addon.scene.write import add_object, add_shape_key, key_offsets

FACE, SKIN, TEETH, LASHES = slice(6706), slice(11248), slice(17039, 21451), slice(25351, None)
EYES, SCLERAS = (slice(21451, 23021), slice(23021, 24591)), (slice(21451, 22221), slice(23021, 23791))


class Head:
    def __init__(self, path: Path) -> None:
        data = np.load(path)
        self.mesh = Mesh(10 * data["neutral"], data["face_sizes"], data["loop_verts"], uvs=data["loop_uv"])
        self.keys = dict(zip(data["expression_names"].tolist(), 10 * data["expression"], strict=True))
        self.marks = data["landmarks68"]
        template = Template(self.mesh)
        self.outer = template.surface.source[template.matched > 0]

    def tree(self, vertices: Floats, span: slice | Ints) -> BVHTree:
        triangles = self.mesh.triangles
        own = np.isin(triangles, np.arange(len(vertices))[span]).all(axis=1)
        return BVHTree.FromPolygons(vertices.tolist(), triangles[own].tolist())

    def heights(self, vertices: Floats, span: slice, points: Floats) -> Floats:
        """Signed distances of the points above a part."""
        found = map(self.tree(vertices, span).find_nearest, points)
        return np.array(
            [np.sign((p - f[0]) @ np.array(f[1])) * f[3] for p, f in zip(points, found, strict=True)]
        )

    def crossings(self, vertices: Floats, skin: slice | Ints = SKIN) -> int:
        return len(self.tree(vertices, skin).overlap(self.tree(vertices, TEETH)))

    def lip_gap(self, vertices: Floats) -> float:
        return float(length(vertices[self.marks[62]] - vertices[self.marks[66]]))

    def lid_gaps(self, vertices: Floats) -> Floats:
        return length(vertices[self.marks[[37, 38, 43, 44]]] - vertices[self.marks[[41, 40, 47, 46]]])

    def departure(self, vertices: Floats, span: slice) -> float:
        old, new = self.mesh.vertices[span], vertices[span]
        return float(100 * length(procrustes(old, new)(old) - new).max() / length(new - new.mean(0)).mean())

    def figures(self, rest: Floats, keys: dict[str, Floats]) -> dict[str, object]:
        own = self.mesh.vertices
        blinks = [v + k["eyeBlink_L"] + k["eyeBlink_R"] for v, k in ((own, self.keys), (rest, keys))]
        roots = np.arange(len(own))[LASHES][cKDTree(own[SKIN]).query(own[LASHES])[0] < 0.7]
        sunk, lashes = [], []
        for pair in ((own, rest), blinks):
            for eye in SCLERAS:
                lids = np.flatnonzero(length(own[SKIN] - own[eye].mean(axis=0)) < 21)
                before, after = (self.heights(v, eye, v[lids]) for v in pair)
                sunk.append((np.minimum(before, 0) - after).max())
            before, after = (np.abs(self.heights(v, SKIN, v[roots])) for v in pair)
            lashes.append(np.abs(after - before).max())
        poses = {"rest": (own, rest)} | {name: (own + self.keys[name], rest + keys[name]) for name in keys}
        old, new = (v + k["jawOpen"] + k["mouthClose"] for v, k in ((own, self.keys), (rest, keys)))
        return {
            "eyeball": max(self.departure(rest, eye) for eye in EYES),
            "teeth": self.departure(rest, TEETH),
            "blink": np.abs(self.lid_gaps(blinks[1]) - self.lid_gaps(blinks[0])).max(),
            "sunk": max(sunk),
            "lashes": max(lashes),
            "jaw": self.lip_gap(poses["jawOpen"][1]),
            "close": abs(self.lip_gap(new) - self.lip_gap(old)),
            "crossings": [self.crossings(poses[name][1]) for name in ("rest", "jawOpen")],
            "pierced": [
                name
                for name, (old, new) in poses.items()
                if self.crossings(new, self.outer) and not self.crossings(old, self.outer)
            ],
        }


def measure(head: Head, scan: Path) -> dict[str, object]:
    target = as_one(meshes_in(scan, afresh=True))
    reference = add_object(head.mesh, "Head", bpy.context.scene.collection)
    for name, offsets in head.keys.items():
        add_shape_key(reference, name, offsets)
    times = [time.process_time()]
    bpy.ops.densecorr.warp(reference=reference.name, target=target.name, model="none")
    times.append(time.process_time())
    bpy.ops.densecorr.refit()
    times.append(time.process_time())

    copy = bpy.context.active_object
    matrix = world_matrix(copy)
    placed = moved(bare_mesh(copy).vertices, matrix)
    home = procrustes(head.mesh.vertices[FACE], placed[FACE]).inverse()
    keys = {name: home.scale * home.turn(key) for name, key in finish(key_offsets(copy, matrix)).items()}
    verdict = bpy.context.scene.densecorr.result.verdict
    seconds = "{:.1f}+{:.1f}".format(*np.diff(times))
    return {"verdict": verdict, "seconds": seconds} | head.figures(home(placed), keys)


def main() -> None:
    densecorr.register()
    head = Head(Path(sys.argv[1]))
    for scan in map(Path, sys.argv[2:]):
        figures = measure(head, scan).items()
        print(
            scan.stem, *(f"{k} {v:.2f}" if isinstance(v, float) else f"{k} {v}" for k, v in figures), sep="  "
        )


if __name__ == "__main__":
    main()
