"""Images as people save them give the pixels of the clean original, or a clear message."""

import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from skimage import data

from lqpkit import Feature, InputError, open_image, read_image
from lqpkit.images import find_images, planes
from random_models import random_model

RGB = np.ascontiguousarray(data.astronaut()[100:137, 180:230])
GREY = np.asarray(Image.fromarray(RGB).convert("L"))
DEEP = np.random.default_rng(0).integers(0, 1 << 16, (9, 11, 4), np.uint16)


def png(width, height, bits, color_type, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))


def save_deep(path, pixels, maximum=65535, **options):
    """Pillow writes no 16-bit colour."""
    height, width, channels = np.atleast_3d(pixels).shape
    rows = [row.astype(">u2").tobytes() for row in pixels]
    if path.suffix == ".png":
        path.write_bytes(png(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], rows))
    elif path.suffix == ".tif":
        tifffile.imwrite(path, pixels, **options)
    else:
        kind = 5 if channels == 1 else 6
        path.write_bytes(f"P{kind} {width} {height} {maximum}\n".encode() + b"".join(rows))
    return path


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".tif", ".TIFF", ".bmp", ".pgm", ".gif"])
def test_lossless_formats(suffix, tmp_path):
    path = tmp_path / f"café au lait{suffix}"
    Image.fromarray(GREY).save(path)
    assert np.array_equal(read_image(path), GREY)
    assert np.array_equal(read_image(str(path), "rgb"), np.dstack([GREY] * 3))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("RGB", ".jpg"),
        ("CMYK", ".jpg"),
        ("CMYK", ".tif"),
        ("P", ".png"),
        ("P", ".gif"),
        ("1", ".png"),
        ("1", ".pbm"),
        ("RGB", ".ppm"),
    ],
)
def test_modes(mode, suffix, tmp_path):
    path, image = tmp_path / f"a{suffix}", Image.fromarray(RGB).convert(mode)
    image.save(path, quality=100, subsampling=0) if suffix == ".jpg" else image.save(path)
    error = read_image(path, "rgb").astype(int) - np.asarray(image.convert("RGB"))
    assert abs(error).max() <= (4 if suffix == ".jpg" else 0)
    assert np.array_equal(read_image(path), read_image(read_image(path, "rgb")))


@pytest.mark.filterwarnings("error")
def test_alpha_is_ignored(tmp_path):
    for pixels in np.dstack([RGB, GREY]), np.dstack([GREY, 0 * GREY]):
        Image.fromarray(pixels).save(tmp_path / "a.png")
        assert np.array_equal(read_image(tmp_path / "a.png"), GREY)
        assert np.array_equal(read_image(pixels), GREY)
    Image.fromarray(GREY).convert("P").save(tmp_path / "a.png", transparency=bytes(range(256)))
    assert np.array_equal(read_image(tmp_path / "a.png"), GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(suffix, orientation, turns, tmp_path):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(RGB, turns)).save(path, exif=exif, lossless=True)
    assert np.array_equal(read_image(path), GREY)
    with Image.open(path) as image:
        assert np.array_equal(read_image(image), GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("factor", [256, 257])
@pytest.mark.parametrize("original", [GREY, RGB, GREY // 32], ids=["grey", "rgb", "dark"])
def test_a_16_bit_copy_gives_the_same_pixels(suffix, factor, original, tmp_path):
    copy = original.astype(np.uint16) * factor
    for image in copy, save_deep(tmp_path / f"a{suffix}", copy):
        for color in "grey", "rgb":
            assert np.array_equal(read_image(image, color), read_image(original, color))


@pytest.mark.parametrize("factor", [256, 257])
@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("original", [GREY, RGB], ids=["grey", "rgb"])
def test_a_16_bit_copy_gives_a_deep_model_the_same_codes(factor, bits, original):
    model = random_model(Feature(pixel_bits=bits))
    assert np.array_equal(model.codes(original * np.uint16(factor)), model.codes(original))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.pnm", {}),
        ("a.tif", {}),
        ("a.tif", {"byteorder": ">"}),
        ("a.tif", {"compression": "zlib"}),
    ],
)
def test_deep_files_keep_every_bit(name, options, tmp_path):
    grey, rgb = DEEP[..., 0], DEEP[..., :3]
    assert np.array_equal(read_image(save_deep(tmp_path / name, grey, **options), "grey", 16), grey)
    assert np.array_equal(read_image(save_deep(tmp_path / name, rgb, **options), "rgb", 16), rgb)
    assert np.array_equal(read_image(tmp_path / name, "rgb", 12), rgb >> 4)


def test_deep_files_with_alpha_or_in_planes(tmp_path):
    path = tmp_path / "a.png"
    assert np.array_equal(read_image(save_deep(path, DEEP), "rgb", 16), DEEP[..., :3])
    assert np.array_equal(read_image(save_deep(path, DEEP[..., :2]), "grey", 16), DEEP[..., 0])
    planar = DEEP.transpose(2, 0, 1)[:3]
    path = save_deep(tmp_path / "a.tif", planar, photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match="separate planes"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("depth", [8, 12])
def test_an_ambiguous_depth_must_be_stated(suffix, depth, tmp_path, monkeypatch):
    path = save_deep(tmp_path / f"a{suffix}", GREY.astype(np.uint16) << depth - 8)
    with pytest.raises(InputError, match=f"ambiguous.*LQPKIT_DEPTH={depth}"):
        read_image(path)
    assert np.array_equal(read_image(path, depth=depth), GREY)
    monkeypatch.setenv("LQPKIT_DEPTH", str(depth))
    assert np.array_equal(read_image(path), GREY)
    with pytest.raises(InputError, match=f"too much for a depth of {depth}"):
        read_image(DEEP)


def test_a_pgm_file_states_its_depth(tmp_path):
    dark = DEEP[..., 0] >> 8
    assert np.array_equal(read_image(save_deep(tmp_path / "a.pgm", dark, 4095), "grey", 12), dark)


def test_pixels_that_fit_a_deep_feature_are_untouched():
    for pixels in DEEP[..., 0] >> 4, DEEP[..., 0] & 0xF00, DEEP[..., 0] & 7, GREY.astype(int):
        assert np.array_equal(planes(pixels, Feature(pixel_bits=12))[0], pixels)


def test_a_dark_copy_that_also_fits_a_deep_feature_is_ambiguous(tmp_path):
    path = save_deep(tmp_path / "a.png", GREY // 8 * np.uint16(257))
    with pytest.raises(InputError, match="ambiguous"):
        read_image(path, pixel_bits=14)
    assert np.array_equal(read_image(path, "grey", 14, 16), read_image(GREY // 8, "grey", 14))


def test_arrays_of_other_types():
    for array in GREY / 255, GREY.astype(np.float32), GREY.astype(int), GREY.tolist():
        assert np.array_equal(read_image(array), GREY)
    assert np.array_equal(read_image((GREY * np.uint16(257)).astype(">u2")), GREY)
    assert np.array_equal(read_image(GREY > 99), 255 * (GREY > 99))
    for bad in GREY - 300.0, GREY / 2.5, GREY * np.nan, GREY[0], np.zeros((9, 9, 9)), None:
        with pytest.raises(InputError):
            read_image(bad)


def test_views_give_the_same_result_as_copies():
    model = random_model(Feature(color="rgb"))
    flat = np.broadcast_to(GREY[0], GREY.shape)
    for view in GREY[::-1], GREY[:, ::-1], GREY.T, GREY[::2, 3:], RGB[..., 1], RGB[..., ::-1], flat:
        assert np.array_equal(model.codes(view), model.codes(view.copy()))
        assert np.array_equal(random_model().codes(view), random_model().codes(view.copy()))
    assert np.array_equal(model.codes(planes(RGB, model.features[0])), model.codes(RGB))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".ppm", ".gif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_truncated_files_are_named(suffix, share, tmp_path):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut\..*truncated"):
        open_image(path)


@pytest.mark.parametrize("side", [13_300, 60_000])
def test_a_file_over_the_limit_is_refused_from_its_header(side, tmp_path):
    (tmp_path / "a.png").write_bytes(png(side, side, 8, 0, []))
    with pytest.raises(InputError, match="limit of 175 megapixels"):
        open_image(tmp_path / "a.png")


def test_finding_images(tmp_path):
    images = [tmp_path / name for name in ("a b/é.JPG", "a b/f/1.png", "c.Tiff")]
    strays = ["notes.txt", "Thumbs.db", "._c.Tiff", ".ipynb_checkpoints/c.png", "__MACOSX/c.png"]
    for path in *images, *(tmp_path / name for name in strays):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    (tmp_path / "a b/up").symlink_to(tmp_path)
    assert find_images(tmp_path) == sorted(images)
    assert find_images([images[2], str(tmp_path / "a b/f")]) == [images[2], images[1]]
    (tmp_path / "empty").mkdir()
    for name, message in ("empty", "holds no"), ("missing", "does not exist"):
        with pytest.raises(InputError, match=message):
            find_images([tmp_path / name])
