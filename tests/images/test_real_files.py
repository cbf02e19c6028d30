"""Files from cameras, scanners and other programs' test suites."""

import numpy as np
import pytest

from handful.errors import UnreadableImageError
from handful.images.decode import FRAMES, load_image
from handful.images.find import find_images


@pytest.fixture
def root(data):
    pytest.importorskip("pillow_heif")
    pytest.importorskip("pydicom")
    return data / "formats"


@pytest.fixture
def pixels(root):
    return lambda name: np.asarray(load_image(root / name)).astype(np.int16)


def test_all_are_found_and_only_two_are_set_aside(root):
    listing = find_images(root)
    assert (len(listing.files), listing.unread) == (68, {})
    reasons = {}
    for path in listing.paths:
        try:
            load_image(root / path, at_least=32).resize((32, 32))
        except UnreadableImageError as error:
            reasons[path] = str(error)
    assert reasons == {
        "dicom/rtplan.dcm": "this DICOM file holds no image",
        "made/cut_at_half.jpg": "the file is cut short; copy it again",
    }


@pytest.mark.parametrize(
    ("name", "reference", "most"),
    [
        *((f"exif/Portrait_{n}.jpg", "exif/Portrait_1.jpg", 2.4) for n in (0, 2, 3, 4, 5, 6, 7, 8)),
        ("png/basi2c08.png", "png/basn2c08.png", 0),
        ("pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg", 4.8),
        ("pillow/tiff_strip_cmyk_jpeg.tif", "pillow/pil_sample_cmyk.jpg", 1),
        ("pillow/16bit.MM.cropped.tif", "pillow/16bit.cropped.tif", 0),
        ("pillow/tiff_16bit_RGB.tiff", "pillow/tiff_16bit_RGB_target.png", 0),
        ("pillow/hopper.Lab.tif", "pillow/hopper.png", 2.2),
        ("pillow/hopper.webp", "pillow/hopper.png", 3.9),
        ("pillow/hopper.avif", "pillow/hopper.png", 3.9),
        ("pillow/hopper_orientation_6.webp", "pillow/hopper.png", 4.6),
        ("pillow/g4_orientation_6.tif", "pillow/g4_orientation_1.tif", 0.6),
        ("heif/RGB_8__128x128.heif", "heif/RGB_8__128x128.png", 0.9),
        ("made/grey16_full.png", "made/grey8_reference.png", 1),
        ("made/grey12_in_16.png", "made/grey16_full.png", 0),
        ("made/float_0_1.tif", "made/grey16_full.png", 0.1),
        ("made/cut_last_2_bytes.jpg", "made/IMG_0001.JPG", 0),
        ("made/MR_small_monochrome1.dcm", "dicom/MR_small.dcm", 0.5),
        ("dicom/SC_ybr_full_422_uncompressed.dcm", "dicom/SC_rgb_rle_2frame.dcm", 2),
    ],
)
def test_twins_look_alike(pixels, name, reference, most):
    assert np.abs(pixels(name) - pixels(reference)).mean() <= most


@pytest.mark.parametrize(
    ("name", "size", "frames", "corner"),
    [
        ("png/s01n3p01.png", (1, 1), 1, (0, 0, 255)),
        ("pillow/multipage.tiff", (10, 10), 3, (0, 128, 0)),
        ("pillow/sugarshack.mpo", (640, 480), 1, None),
        ("pillow/g4_orientation_6.tif", (590, 88), 1, (255, 255, 255)),
        ("pillow/transparent.gif", (200, 150), 1, (255, 255, 255)),
        ("pillow/transparent.webp", (200, 150), 1, (255, 255, 255)),
        ("heif/arrow.heic", (3024, 4032), 1, None),
        ("dicom/SC_rgb_rle_2frame.dcm", (100, 100), 2, (255, 0, 0)),
        ("dicom/SC_ybr_full_422_uncompressed.dcm", (100, 100), 1, (254, 0, 0)),
    ],
)
def test_size_frames_and_corner(root, name, size, frames, corner):
    image = load_image(root / name)
    assert (image.size, image.info[FRAMES]) == (size, frames)
    assert corner in (None, image.getpixel((0, 0)))


@pytest.mark.parametrize(
    "name",
    [
        "png/basn0g16.png",
        "pillow/16bit.cropped.tif",
        "heif/L_10__128x128.heif",
        "dicom/CT_small.dcm",
    ],
)
def test_deep_grey_uses_the_whole_range(pixels, name):
    levels = pixels(name)
    assert (levels.min(), levels.max()) == (0, 255)
    assert len(np.unique(levels)) > 100


@pytest.mark.parametrize(
    ("name", "clear"),
    [
        ("png/basn4a08.png", 32),
        ("png/basn4a16.png", 124),
        ("png/basn6a08.png", 32),
        ("png/basn6a16.png", 124),
        ("png/tbbn3p08.png", 454),
        ("png/tbrn2c08.png", 453),
        ("png/tbwn0g16.png", 453),
        ("pillow/transparency.avif", 876),
    ],
)
def test_clear_pixels_are_white_and_the_picture_is_not(pixels, name, clear):
    white = (pixels(name) == 255).all(axis=-1)
    assert clear <= white.sum() < white.size * 0.6


def test_partial_transparency_gives_four_shades(pixels):
    assert len(np.unique(pixels("png/tm3n3p02.png").reshape(-1, 3), axis=0)) == 4


@pytest.mark.parametrize("name", ["MR_small.dcm", "6154"])
def test_dicom_windows_agree_with_pydicom(root, name):
    from pydicom import dcmread
    from pydicom.pixels import apply_modality_lut, apply_windowing

    file = dcmread(root / "dicom" / name)
    black, white = apply_windowing(np.array([-1e9, 1e9]), file)
    shown = apply_windowing(apply_modality_lut(file.pixel_array, file), file)
    shown = (shown - black) / (white - black) * 255
    expected = 255 - shown if file.PhotometricInterpretation == "MONOCHROME1" else shown
    grey = load_image(root / "dicom" / name).getchannel(0)
    assert np.abs(np.asarray(grey) - expected).max() <= 0.5 + 1e-6
