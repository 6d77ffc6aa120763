"""Image files as cameras and editors save them."""

import struct
import zlib

import bpy
import numpy as np
import pytest
from damage import damaged
from hypothesis import given, strategies as st

from densecorr.core import InputError
from densecorr.core.formats.images import SIGNATURE, Exif, chunk, encode_png, read_exif
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.photo.pose import working_size
from densecorr.densecorr_addon.files.photo import read_shot
from densecorr.densecorr_addon.runtime.steps import finish

UPRIGHT = np.random.default_rng(0).integers(0, 256, (3, 2, 3), np.uint8).repeat(32, 0).repeat(32, 1)
# By the EXIF standard's table of which side the first row and column show.
STORED = {
    1: UPRIGHT,
    2: np.fliplr(UPRIGHT),
    3: np.rot90(UPRIGHT, 2),
    4: np.flipud(UPRIGHT),
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: np.rot90(UPRIGHT, 2).swapaxes(0, 1),
    8: np.rot90(UPRIGHT, -1),
}


def notes(orientation, order="<"):
    main = struct.pack(f"{order}HHHIHHHHIII", 2, 0x112, 3, 1, orientation, 0, 0x8769, 4, 1, 38, 0)
    details = struct.pack(f"{order}HHHIHHI", 1, 0xA405, 3, 1, 52, 0, 0)
    return (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8) + main + details


def jpeg(path, pixels, block):
    path.with_suffix(".png").write_bytes(encode_png(pixels[::-1]))
    image = bpy.data.images.load(str(path.with_suffix(".png")))
    assert image.size[0]
    image.file_format = "JPEG"
    image.save(filepath=str(path), quality=100)
    bpy.data.images.remove(image)
    segment = struct.pack(">HH", 0xFFE1, 8 + len(block)) + b"Exif\0\0" + block
    path.write_bytes(b"\xff\xd8" + segment + path.read_bytes()[2:])
    return path


def png(values, kind):
    """Each row is stored as its difference from the left, which is where a wrong byte order would show."""
    height, width = values.shape[:2]
    raw = np.ascontiguousarray(values).view(np.uint8).reshape(height, width, -1)
    rows = np.c_[np.ones(height, np.uint8), np.diff(raw, axis=1, prepend=0 * raw[:, :1]).reshape(height, -1)]
    header = struct.pack(">IIBBBBB", width, height, 8 * values.itemsize, kind, 0, 0, 0)
    body = zlib.compress(rows.tobytes())
    parts = ((b"IHDR", header), (b"IDAT", body[:50]), (b"IDAT", body[50:]), (b"IEND", b""))
    return SIGNATURE + b"".join(chunk(*part) for part in parts)


@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_jpeg_and_points_on_it_come_out_upright(tmp_path, orientation):
    stored = STORED[orientation]
    shot = finish(
        read_shot(jpeg(tmp_path / "a.jpg", stored, notes(orientation, "<>"[orientation % 2])), None)
    )
    assert shot.size == (64, 96)
    assert np.abs(shot.pixels.astype(int) - UPRIGHT)[16::32, 16::32].max() < 4
    assert shot.exif.focal((3600, 2400)) == pytest.approx(5200)
    x, y = shot.exif.upright_points(np.array([[31, 32]]), shot.size)[0]
    assert (UPRIGHT[y, x] == stored[32, 31]).all()
    assert not bpy.data.images


@pytest.mark.parametrize(
    ("size", "frame", "whole"),
    [
        ((3000, 4000), (4000, 3000), True),
        ((2000, 1500), (4000, 3000), False),
        ((1800, 1800), (1800, 1800), False),
        ((1731, 1298), (0, 0), False),
        ((640, 480), (0, 0), False),
    ],
)
def test_a_crop_does_not_keep_the_cameras_focal_length(size, frame, whole):
    assert (Exif(1, 26, frame).focal(size) is not None) == whole


@pytest.mark.parametrize("depth", ["u1", ">u2"])
@pytest.mark.parametrize(("kind", "channels"), [(0, [0]), (2, [0, 1, 2]), (4, [0, 3]), (6, [0, 1, 2, 3])])
def test_grey_alpha_and_deep_pngs_keep_their_values(tmp_path, depth, kind, channels):
    solid = np.arange(64) > np.zeros((96, 1)) + 20
    values = np.dstack([UPRIGHT, 255 * solid])[..., channels]
    (tmp_path / "a.png").write_bytes(png((values if depth == "u1" else 257 * values).astype(depth), kind))
    shot = finish(read_shot(tmp_path / "a.png", None))
    assert (shot.pixels == (UPRIGHT if len(channels) > 2 else UPRIGHT[..., :1]))[solid].all()
    assert np.array_equal(shot.opaque, solid if 3 in channels else None)


def test_a_large_image_is_reduced_no_further_than_its_face_allows(tmp_path):
    square = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]])
    assert working_size((8000, 6000), Landmarks(3000 * square)) == (2048, 1536)
    assert working_size((8000, 6000), Landmarks(200 * square)) == (4096, 3072)
    (tmp_path / "a.png").write_bytes(encode_png(np.full((64, 4096, 3), 77, np.uint8)))
    shot = finish(read_shot(tmp_path / "a.png", None))
    assert (shot.size, shot.pixels.shape) == ((4096, 64), (32, 2048, 3))
    assert (shot.pixels == 77).all()


def test_unreadable_files_are_refused_with_the_cause(tmp_path):
    cases = [
        (b"text", "no image"),
        (b"", "no image"),
        (jpeg(tmp_path / "a.jpg", UPRIGHT, notes(1)).read_bytes()[:-99], "incomplete"),
        (png(UPRIGHT.astype(">u2"), 2)[:-60], "incomplete"),
        (png(np.zeros((40, 40, 4), np.uint8), 6), "transparent"),
        (png(UPRIGHT[:4], 2), "64 by 4"),
        (SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", 10**5, 10**5, 8, 2, 0, 0, 0)), "210 million"),
    ]
    for content, words in cases:
        (tmp_path / "b.png").write_bytes(content)
        with pytest.raises(InputError, match=words):
            finish(read_shot(tmp_path / "b.png", None))
    assert not bpy.data.images


@given(st.integers(0, 55), st.binary(max_size=8), st.integers(0, 56))
def test_damaged_notes_never_raise(at, junk, kept):
    block = (notes(6)[:at] + junk + notes(6)[at + len(junk) :])[:kept]
    assert 1 <= read_exif(SIGNATURE + chunk(b"eXIf", block)).orientation <= 8
    assert read_exif(SIGNATURE + chunk(b"eXIf", notes(6))) == Exif(6, 52)


@given(st.sampled_from(["u1", ">u2", "jpeg"]), st.data())
def test_a_damaged_image_is_read_or_refused_by_name(tmp_path_factory, kind, data):
    path = tmp_path_factory.getbasetemp() / "hurt.jpg"
    whole = jpeg(path, UPRIGHT, notes(6)).read_bytes() if kind == "jpeg" else png(UPRIGHT.astype(kind), 2)
    head = data.draw(st.sampled_from([40, len(whole)]))  # most of what we read ourselves is at the start
    start = data.draw(damaged(whole[:head]))
    path.write_bytes(start + whole[head:] * data.draw(st.booleans()))
    try:
        assert finish(read_shot(path, None)).pixels.shape[2] == 3
    except InputError as refusal:
        assert path.name in str(refusal)
    assert not bpy.data.images
