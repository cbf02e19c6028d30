"""A project's images as JPEGs that any browser shows, whatever the files' own format."""

import io
import time
from collections.abc import Iterator
from contextlib import suppress

from handful.atomic import atomic_path
from handful.errors import UnreadableImageError
from handful.images.decode import load_image
from handful.project.catalogue import digest_of
from handful.project.workspace import Workspace

THUMBNAIL_SIDE = 448
ZOOM_SIDE = 2560

_SLOW_FILE_BYTES = 10**6
_MOST_MADE_AHEAD = 5000  # about 150 MB


def thumbnail(space: Workspace, image: int) -> bytes:
    """A small rendering, kept on disk after its first use."""
    name = _digest(space, image).hex()
    cached = space.cache_folder / "thumbnails" / name[:2] / f"{name}.jpg"
    with suppress(FileNotFoundError):
        return cached.read_bytes()
    content = rendering(space, image, THUMBNAIL_SIDE)
    with suppress(OSError), atomic_path(cached) as draft:  # a full disk costs only speed
        draft.write_bytes(content)
    return content


def make_ahead(space: Workspace) -> Iterator[None]:
    """Make the thumbnails of large files, one at each step, using half of one core at most."""
    for image in space.catalogue.larger_than(_SLOW_FILE_BYTES, _MOST_MADE_AHEAD):
        start = time.monotonic()
        with suppress(UnreadableImageError):
            thumbnail(space, image)
        time.sleep(time.monotonic() - start)
        yield


def rendering(space: Workspace, image: int, side: int = ZOOM_SIDE) -> bytes:
    """The image, upright, shrunk if need be to fit a square of `side`."""
    digest = _digest(space, image)
    for path in space.catalogue.paths(image):
        file = space.folder / path
        # A label goes to the content that was scanned, so nothing else may be shown in its place.
        with suppress(OSError):
            if digest_of(file) == digest:
                break
    else:
        raise UnreadableImageError("the file has been moved, changed or deleted since the scan")
    picture = load_image(file, at_least=side * 3 // 4)
    picture.thumbnail((side, side))
    buffer = io.BytesIO()
    # A tiny image is shown enlarged, and any loss would be enlarged with it.
    picture.save(buffer, "JPEG", quality=85 if max(picture.size) == side else 97, subsampling=0)
    return buffer.getvalue()


def _digest(space: Workspace, image: int) -> bytes:
    if (digest := space.catalogue.digest(image)) is None:
        raise UnreadableImageError("the project has no such image")
    return digest
