import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

from handful.errors import UnreadableImageError
from handful.images.decode import FRAMES, image_size, load_image

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def scene(width=96, height=64):
    colours = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.BICUBIC)


def difference(one, other):
    assert one.size == other.size
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.fixture
def reload(tmp_path):
    def save_and_load(image, format, at_least=None, **options):
        image.save(tmp_path / "file.JPEG", format, **options)
        loaded = load_image(tmp_path / "file.JPEG", at_least)
        assert loaded.mode == "RGB"
        return loaded

    return save_and_load


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_turns_once(reload, tmp_path, format, orientation):
    stored = scene()
    stored.getexif()[0x0112] = orientation
    expected = ImageOps.exif_transpose(stored)
    loaded = reload(
        stored, format, exif=stored.getexif(), **({} if format == "TIFF" else {"quality": 95})
    )
    assert difference(loaded, expected) < 5
    assert difference(ImageOps.exif_transpose(loaded), loaded) == 0
    assert image_size(tmp_path / "file.JPEG") == expected.size


def test_damaged_exif_costs_no_picture(reload):
    assert difference(reload(scene(), "JPEG", exif=b"Exif\0\0nonsense"), scene()) < 5


@pytest.mark.parametrize(
    ("samples", "format"),
    [
        (RAMP.astype(np.uint16) * 257, "PNG"),
        (RAMP.astype(np.uint16) * 16, "PNG"),
        (RAMP.astype(">u2") + 300, "TIFF"),
        (RAMP.astype(np.int32) * 1000 - 70_000, "TIFF"),
        (RAMP.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_deep_grey_is_stretched(reload, samples, format):
    assert np.array_equal(np.asarray(reload(Image.fromarray(samples), format))[..., 0], RAMP)


def test_missing_samples_do_not_spoil_the_stretch(reload):
    samples = np.array([[np.nan, 1, 2, 6, np.inf, -np.inf]], np.float32)
    levels = np.asarray(reload(Image.fromarray(samples), "TIFF"))[0, :, 0]
    assert levels.tolist() == [0, 0, 51, 255, 255, 0]


@pytest.mark.parametrize(("value", "level"), [(0, 0), (65535, 255)])
def test_a_flat_deep_image_keeps_its_shade(reload, value, level):
    flat = Image.fromarray(np.full((4, 4), value, np.uint16))
    assert reload(flat, "PNG").getpixel((0, 0)) == (level,) * 3


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_is_blended_onto_white(reload, mode):
    black = Image.new(mode, (16, 16))
    black.putalpha(Image.fromarray(RAMP))
    assert np.array_equal(np.asarray(reload(black, "PNG"))[..., 0], 255 - RAMP)


def test_a_deep_colour_key_is_found_before_scaling(reload):
    image = Image.fromarray(np.array([[0, 1000, 1001, 4000]], np.uint16))
    assert np.asarray(reload(image, "PNG", transparency=1000))[0, :, 0].tolist() == [
        0,
        255,
        64,
        255,
    ]


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("LAB", "TIFF"), ("P", "GIF")])
def test_other_colour_modes(reload, mode, format):
    assert difference(reload(scene().convert(mode), format), scene()) < 16


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "PNG"])
def test_the_first_frame_is_used_and_the_rest_counted(reload, format):
    red, *others = (Image.new("RGB", (8, 8), colour) for colour in ("red", "lime", "blue"))
    loaded = reload(red, format, save_all=True, append_images=others)
    assert difference(loaded, red) < 3
    assert loaded.info[FRAMES] == 3


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_large_images_are_reduced_but_never_below_the_need(reload, format):
    loaded = reload(scene(1600, 1000), format, at_least=100)
    assert 100 <= min(loaded.size) < 400
    assert difference(loaded, scene(*loaded.size)) < 3
    assert reload(scene(), format, at_least=100).size == scene().size


def encoded(format):
    buffer = io.BytesIO()
    scene().save(buffer, format)
    return buffer.getvalue()


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(encoded("JPEG")[:-2])
    whole = Image.open(io.BytesIO(encoded("JPEG")))
    assert difference(load_image(tmp_path / "cut.jpg"), whole) == 0


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (encoded("JPEG")[:-300], "cut short"),
        (encoded("PNG")[:-300], "cut short"),
    ],
    ids=["empty", "html", "jpeg", "png"],
)
def test_bad_files_give_their_reason(tmp_path, content, reason):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnreadableImageError, match=reason):
        load_image(tmp_path / "a.jpg")


def test_a_missing_file_is_unreadable(tmp_path):
    with pytest.raises(UnreadableImageError, match="No such file"):
        load_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF"])
def test_a_copy_cut_anywhere_is_refused_or_still_right(tmp_path, format):
    content = encoded(format)
    whole = Image.open(io.BytesIO(content)).convert("RGB")

    def outcome(length):
        (tmp_path / str(length)).write_bytes(content[:length])
        try:
            return difference(load_image(tmp_path / str(length)), whole) < 1
        except UnreadableImageError:
            return True

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(outcome, range(0, len(content), len(content) // 40)))
