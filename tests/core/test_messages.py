"""What is sent to the worker arrives unchanged."""

from tempfile import TemporaryFile

import numpy as np
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from densecorr.core import Mesh
from densecorr.core.formats.messages import digest, read, write
from densecorr.core.geometry.mesh import Texture

LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.binary(),
    arrays(st.sampled_from(["f4", "f8", "i4", "?", "u1"]), array_shapes(min_side=0)).map(np.transpose),
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(VALUES, st.floats(0, 0.999))
def test_a_value_is_read_whole_or_not_yet(value, share):
    with TemporaryFile() as file:
        write(file, [value])
        size = file.tell()
        file.seek(0)
        assert repr(read(file)) == repr([value])
        file.truncate(int(share * size))
        file.seek(0)
        assert read(file) is None and file.tell() == 0


def test_a_mesh_keeps_its_textures_and_its_digest_follows_its_contents():
    def mesh(shade):
        texture = Texture(np.full((2, 2, 3), shade, np.uint8), np.ones(1, bool))
        return Mesh.from_faces(np.eye(3), [[0, 1, 2]], uvs=np.zeros((3, 2)), textures=(texture,))

    with TemporaryFile() as file:
        write(file, mesh(7))
        file.seek(0)
        arrived = read(file)
    assert isinstance(arrived, Mesh) and (arrived.textures[0].pixels == 7).all()
    assert digest(arrived) == digest(mesh(7)) != digest(mesh(8))
