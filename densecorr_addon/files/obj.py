"""What Blender's OBJ importer loses: exact coordinates, and vertices that no face uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.geometry.mesh import Mesh

_DIGIT = 4096  # a vertex number is split over two coordinates, which single precision holds exactly


def _is_vertex(line: bytes) -> bool:
    return line.lstrip().startswith((b"v ", b"v\t"))


def stated_vertices(path: Path) -> Floats:
    """(n, 3) every `v` line of the file."""
    with path.open("rb") as file:
        try:
            return np.loadtxt(filter(_is_vertex, file), usecols=(1, 2, 3), ndmin=2, encoding="latin-1")
        except ValueError as error:
            raise InputError(f"a vertex is not three numbers ({error})") from error


@contextmanager
def numbered_copy(path: Path) -> Iterator[Path]:
    """The file with each vertex's number for its position: importing it shows which ones Blender keeps."""
    numbers = count()
    with TemporaryDirectory() as folder:
        copy = Path(folder, "numbered.obj")
        with path.open("rb") as source, copy.open("wb") as sink:
            for line in source:
                sink.write(b"v %d %d 0\n" % divmod(next(numbers), _DIGIT) if _is_vertex(line) else line)
        yield copy


def vertex_numbers(numbered: Floats) -> Ints:
    """The place in the file of each vertex imported from a numbered copy."""
    return np.asarray(numbered @ [_DIGIT, 1, 0], np.int32)


def with_loose_vertices(mesh: Mesh, kept: Ints, vertices: Floats) -> Mesh:
    """`mesh` on all the file's `vertices`, of which it holds those numbered in `kept`."""

    def spread(values: Floats, elsewhere: Floats | float) -> Floats:
        everywhere = np.full((len(vertices), *values.shape[1:]), elsewhere)
        everywhere[kept] = values
        return everywhere

    return replace(
        mesh,
        vertices=vertices,
        corners=kept[mesh.corners],
        colours=None if mesh.colours is None else spread(mesh.colours, mesh.colours.mean(axis=0)),
        groups={name: spread(weights, 0.0) for name, weights in mesh.groups.items()},
    )
