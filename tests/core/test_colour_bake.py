import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from densecorr.core import InputError, Mesh
from densecorr.core.formats.images import encode_png
from densecorr.core.geometry.mesh import Texture
from densecorr.core.geometry.raster import rasterise
from densecorr.core.transfer.colour_bake import bake_colour
from densecorr.core.transfer.colour_source import as_words, pad, sample
from densecorr.core.transfer.uv_layout import own_layout

RED, BLUE = np.eye(3)[[0, 2]]


def sheet(cells, place=lambda x, y: (x, y, 0 * x), unwrap=lambda x, y: (x, y), colour=None):
    """Quads over the unit square. `unwrap` takes the corners, a row for each quad."""
    y, x = (axis.ravel() / cells for axis in np.mgrid[: cells + 1, : cells + 1])
    quads = np.flatnonzero((x < 1) & (y < 1))[:, None] + [0, 1, cells + 2, cells + 1]
    uvs = np.stack(unwrap(x[quads], y[quads]), axis=-1).reshape(-1, 2)
    return Mesh.from_faces(np.stack(place(x, y), axis=1), quads, uvs=uvs, colours=colour and colour(x, y))


def ramp(x, y):
    return np.c_[x, y, 0.5 + 0 * x]


def showing(mesh, pixels):
    return replace(mesh, textures=(Texture(pixels, np.ones(len(mesh.face_sizes), bool)),))


def looked_up(baked, uvs):
    return sample(as_words(baked.pixels), *uvs.T)[:3].T / 255


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 8), st.integers(4, 64), st.sampled_from([0, 0.2]))
def test_a_tiling_covers_each_texel_once_and_interpolates_exactly(cells, size, jitter):
    mesh = sheet(cells)
    points = mesh.vertices[:, :2]
    points = points + jitter / cells * np.sin(50 * points[:, ::-1]) * (points % 1 > 0)
    triangles, counts = points[mesh.triangles], np.zeros(size * size)
    for spans in rasterise(triangles, size):
        np.add.at(counts, texels := spans.texels(), 1)
        centres = (np.stack([texels % size, texels // size]) + 0.5) / size
        assert np.allclose(spans.interpolate(triangles), centres, atol=1e-5)
    assert (counts == 1).all()


def test_a_texture_keeps_every_texel_across_the_targets_seams():
    picture = np.random.default_rng(0).integers(0, 256, (128, 128, 3), dtype=np.uint8)
    swapped = sheet(10, unwrap=lambda x, y: (x + np.where(x.mean(axis=1, keepdims=True) < 0.5, 0.5, -0.5), y))
    reference = sheet(3)
    baked = bake_colour(
        reference, reference.vertices, showing(swapped, np.roll(picture, 64, axis=1)), size=128
    )
    wrong = np.abs(baked.pixels[..., :3].astype(int) - picture).max(axis=2) > 1
    assert baked.uvs is None
    assert not np.delete(wrong, np.s_[62:66], axis=1).any()


def test_the_automatic_size_matches_the_targets_detail():
    target = showing(sheet(2), np.zeros((1024, 1024, 3), np.uint8))
    halved = sheet(2, unwrap=lambda x, y: (x / 2, y / 2))
    assert [len(bake_colour(m, m.vertices, target).pixels) for m in (sheet(2), halved)] == [1024, 2048]


@pytest.mark.parametrize("kind", ["mesh", "inside out", "points", "far away"])
def test_vertex_colours_reach_vertices_and_texels(kind):
    reference, target = sheet(4), sheet(40, colour=ramp)
    shift = 1e6 * (kind == "far away")
    corners = target.corners[::-1] if kind == "inside out" else target.corners
    target = replace(target, vertices=target.vertices + shift, corners=corners)
    if kind == "points":
        target = Mesh(target.vertices, colours=target.colours)
    baked = bake_colour(reference, reference.vertices + shift, target, size=64)
    spots = np.random.default_rng(0).uniform(0.02, 0.98, (200, 2))
    assert np.abs(baked.colours - ramp(*reference.vertices.T[:2])).max() < 0.03
    assert np.abs(looked_up(baked, spots) - ramp(*spots.T)).max() < 0.02


def test_beyond_a_rim_the_colour_is_filled_smoothly():
    stripes = lambda x, y: np.where((np.rint(y * 20) % 2 > 0)[:, None], RED, BLUE)  # noqa: E731
    reference, half = sheet(20), sheet(20, place=lambda x, y: (x / 2, y, 0 * x), colour=stripes)
    far = bake_colour(reference, reference.vertices, half, size=64).pixels[:, 48:, :3] / 255
    assert np.abs(far - (RED + BLUE) / 2).max() < 0.1


def test_surfaces_that_touch_each_take_their_own_side():
    def folded(gap):
        return lambda x, y: (np.abs(2 * x - 1), y, gap * np.sign(0.5 - x))

    target = sheet(21, folded(-0.001), colour=lambda x, y: np.where((x < 0.5)[:, None], RED, BLUE))
    reference = sheet(15, folded(-0.001))
    # At their free ends, each lies nearer to the other's partner.
    crossed = reference.vertices * np.where(reference.vertices[:, :1] > 0.7, [1, 1, -0.5], 1)
    baked = bake_colour(reference, crossed, target, size=32)
    spots = np.array([[0.05, 0.5], [0.3, 0.2], [0.7, 0.8], [0.95, 0.5]])
    assert np.abs(looked_up(baked, spots) - [RED, RED, BLUE, BLUE]).max() < 0.05


@pytest.mark.parametrize("unwrap", [lambda x, y: (np.abs(2 * x - 1), y), lambda x, y: (3 * x, y)])
def test_mirrored_or_tiled_uvs_are_laid_out_anew_and_alike_for_every_target(unwrap):
    reference, target = sheet(6, unwrap=unwrap), sheet(9, colour=ramp)
    baked = bake_colour(reference, reference.vertices, target, size=512)
    assert own_layout(reference) is None
    assert (
        np.abs(looked_up(baked, baked.uvs) - ramp(*reference.vertices[reference.corners].T[:2])).max() < 0.03
    )
    assert np.array_equal(baked.uvs, bake_colour(reference, reference.vertices**2, target, size=16).uvs)
    assert bake_colour(reference, reference.vertices, target, repack=False).pixels is None


def test_padding_continues_each_island():
    image, covered = np.zeros((50, 50), np.uint32), np.zeros((50, 50), bool)
    image[5:9, 5:9], image[30:33, 40:43] = 1, 2
    pad(image, covered | (image > 0))
    assert (image[:17, :17] == 1).all()
    assert (image[22:41, 32:] == 2).all()
    assert image.all()


def test_a_png_holds_the_pixels_top_row_first():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    lines = np.frombuffer(zlib.decompress(encode_png(pixels)[41:-16]), np.uint8).reshape(5, -1)
    assert np.array_equal(lines[:, 1:].cumsum(axis=0, dtype=np.uint8).reshape(5, 7, 3), pixels[::-1])


def test_what_cannot_be_baked_is_refused_by_name():
    mesh, target = sheet(2), sheet(2, colour=ramp)
    with pytest.raises(InputError, match="no texture or colours"):
        bake_colour(mesh, mesh.vertices, mesh)
    with pytest.raises(InputError, match="does not lie on"):
        bake_colour(mesh, mesh.vertices + 5, target)
    with pytest.raises(InputError, match="size must be"):
        bake_colour(mesh, mesh.vertices, target, size=100_000)


@pytest.mark.parametrize(("own", "expected"), [(RED, RED), (None, BLUE)])
def test_a_loose_part_without_a_partner_keeps_its_own_colour_if_it_has_one(own, expected):
    skin = sheet(4, unwrap=lambda x, y: (x / 2, y))
    tooth = sheet(1, lambda x, y: (0.4 + x / 9, 0.4 + y / 9, 0 * x - 0.002), lambda x, y: (0.6 + x / 3, y))
    reference = Mesh(
        np.r_[skin.vertices, tooth.vertices],
        np.r_[skin.face_sizes, 4],
        np.r_[skin.corners, tooth.corners + 25],
        uvs=np.r_[skin.uvs, tooth.uvs],
        colours=None if own is None else np.tile(own, (29, 1)),
    )
    target = sheet(2, colour=lambda x, y: np.tile(BLUE, (9, 1)))
    baked = bake_colour(reference, reference.vertices, target, np.arange(29) >= 25, size=32)
    assert np.array_equal(baked.absent, np.arange(29) >= 25)
    assert baked.pixels[16, [8, 24]].tolist() == [[0, 0, 255, 255], [*(255 * expected), 0]]
