"""The one loader: any supported file in, the picture that a viewer would show out."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Final

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from handful.errors import UnreadableImageError
from handful.images.depth import stretch
from handful.images.kinds import Kind, kind_by_content, why_not_read

MAX_PIXELS: Final = 2**28
"""268 megapixels, or 16,384 on each side: above the 200 of the largest phone cameras."""

FRAMES: Final = "frames"
"""The key in a loaded image's `info` for how many frames or pages its file holds."""

# Pillow's own limit, 179 megapixels, can only be moved for the whole process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Remarks on odd metadata name no file, and would tear up the progress bar.
warnings.filterwarnings("ignore", module=r"(PIL|pydicom)\.")

# Named, so that no file can reach a plug-in that starts another program (EPS).
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "PPM", "JPEG2000", "DIB", "TGA")
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink it or tile it"
_LARGE_PIXELS = 2**25
_one_large_image = threading.Lock()

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_TURNS[orientation] for orientation in (5, 6, 7, 8)}


def load_image(path: Path, at_least: int | None = None) -> Image.Image:
    """Decode the first frame of a file, by its content, to upright 8-bit RGB. Thread-safe.

    With `at_least`, a large image may come back reduced, with a shortest side of that many pixels
    or more. Whatever is wrong with the file, the error is UnreadableImageError.
    """
    with _as_unreadable():
        return _load(path, at_least)


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the header alone where that is enough."""
    with _as_unreadable():
        if kind_by_content(path) is Kind.PICTURE:
            with Image.open(path, formats=_FORMATS) as image:
                # Pillow gives a TIFF's size upright already.
                if image.format == "TIFF" or _turn(image) not in _SIDEWAYS:
                    return image.size
                return image.height, image.width
        return _load(path, None).size


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except Exception as error:  # decoders raise nearly anything on a damaged file
        raise UnreadableImageError(_reason(error)) from error


def _load(path: Path, at_least: int | None) -> Image.Image:
    if path.stat().st_size == 0:
        raise UnreadableImageError("the file is empty")
    kind = kind_by_content(path)
    if reason := why_not_read(kind):
        raise UnreadableImageError(reason)
    if kind is Kind.DICOM:
        from handful.images.dicom import DicomFile

        dicom = DicomFile(path)
        with _room_for(dicom.size):
            return _rendered(dicom.first_frame(), at_least, dicom.frames)
    formats = _heif_formats() if kind is Kind.HEIC else _FORMATS
    try:
        return _decode(path, formats, at_least)
    except OSError as error:
        if "truncated" not in str(error):
            raise
        # A JPEG that lacks only its end marker is whole, but the decoder reads a few bytes ahead.
        # Padding satisfies it; a real end marker would also pass off half a picture as whole.
        content = path.read_bytes()
        if not content.startswith(b"\xff\xd8"):
            raise
        return _decode(io.BytesIO(content + bytes(8)), formats, at_least)


@cache
def _heif_formats() -> tuple[str, ...]:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return ("HEIF",)


def _decode(file: Path | io.BytesIO, formats: tuple[str, ...], at_least: int | None) -> Image.Image:
    with Image.open(file, formats=formats) as image, _room_for(image.size):
        # A camera JPEG's further frames are previews and depth maps, not pictures of their own.
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        return _rendered(image, at_least, frames)


def _room_for(size: tuple[int, int]) -> AbstractContextManager[object]:
    """Refuse what is past the limit, and keep threads from decoding huge images all at once."""
    pixels = size[0] * size[1]
    if pixels > MAX_PIXELS:
        raise UnreadableImageError(_TOO_LARGE)
    return _one_large_image if pixels > _LARGE_PIXELS else nullcontext()


def _rendered(decoded: Image.Image, at_least: int | None, frames: int) -> Image.Image:
    turn = _turn(decoded)
    image = _on_white(_in_8_bits(decoded))
    # Twice the size asked for is kept, so that the caller's filter decides how the result looks.
    if at_least and (factor := min(image.size) // (2 * at_least)) > 1:
        image = image.reduce(factor)
    if turn is not None:
        image = image.transpose(turn)
    image = image.convert("RGB")  # also a copy, which outlives the file
    image.info = {FRAMES: frames}  # with no EXIF left, nothing can turn it again
    return image


def _turn(decoded: Image.Image) -> Image.Transpose | None:
    """Asked after decoding, as the TIFF and HEIF decoders turn the image and clear its tag."""
    try:
        return _TURNS.get(decoded.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to lose a sound picture
        return None


def _in_8_bits(image: Image.Image) -> Image.Image:
    if not image.mode.startswith(("I", "F")):
        return image
    samples = np.asarray(image)
    levels = stretch(samples)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0:
        levels = 255 - levels  # TIFF's "white is zero", which Pillow applies only up to 8 bits
    if "transparency" in image.info:
        levels[samples == image.info["transparency"]] = 255
    return Image.fromarray(levels)


def _on_white(image: Image.Image) -> Image.Image:
    """An opaque image in mode L or RGB."""
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("RGB")
    colours = image if image.mode == "RGBA" else image.convert("RGBA")
    white = Image.new("RGB", image.size, "white")
    white.paste(colours, mask=colours)
    return white


def _reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "it is not an image, or its header is damaged"
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    if isinstance(error, OSError) and error.strerror:
        return f"the file cannot be read ({error.strerror})"
    if "truncated" in str(error).lower():
        return "the file is cut short; copy it again"
    return f"it cannot be decoded ({' '.join(str(error).split()) or type(error).__name__})"
