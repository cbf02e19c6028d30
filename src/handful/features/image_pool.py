"""A pool of images, for networks that train their own trunk."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from handful.errors import InputError, UnreadableImageError
from handful.features.device import choose_device
from handful.features.pool import Pool
from handful.images.batches import square
from handful.images.decode import load_image
from handful.progress import Progress, silent

_FILE_SIZE = 224
_MAX_BYTES = 2**32
_CHUNK = 256


class ImagePool(Pool):
    """Square RGB images. `take` gives them as floats from 0 to 1, of shape (rows, 3, size, size).

    Args:
        images: Paths, or a uint8 array of shape (n, height, width[, 1 or 3]), which may be
            memory-mapped.
        size: The side in pixels. Whole images are resized to it, with no crop.
            By default 224 for files, and an array's own shorter side.
        max_bytes: A set within this is decoded once and kept on the device. A larger one is read
            from its files or its array a batch at a time.
    """

    def __init__(
        self,
        images: Any,
        size: int | None = None,
        device: str | torch.device | None = None,
        *,
        max_bytes: int = _MAX_BYTES,
        progress: Progress = silent,
    ) -> None:
        self.device = choose_device(device)
        self._source = _as_source(images)
        self._max_bytes = max_bytes
        if size is None:
            size = _FILE_SIZE if isinstance(self._source, list) else min(self._source.shape[1:3])
        if size < 1:
            raise InputError(f"An image's size is a number of pixels from 1, not {size}.")
        self.size: int = size
        fits = len(self) * 3 * size**2 <= max_bytes
        self._resident = self._read_all(progress) if fits else None

    def __len__(self) -> int:
        return len(self._source)

    def take(self, rows: Tensor) -> Tensor:
        return self.pixels(rows).permute(0, 3, 1, 2) / 255

    def pixels(self, rows: Tensor) -> Tensor:
        """The images of `rows` as uint8, of shape (rows, size, size, 3)."""
        return self._read(rows.tolist()) if self._resident is None else self._resident[rows]

    def like(self, inputs: Any) -> Self:
        if isinstance(inputs, type(self)):
            if (inputs.size, inputs.device) == (self.size, self.device):
                return inputs
            inputs = inputs._source
        return type(self)(inputs, self.size, self.device, max_bytes=self._max_bytes)

    def extended(self, inputs: Any) -> Self:
        more = _as_source(inputs)
        if isinstance(self._source, list) and isinstance(more, list):
            return self.like(self._source + more)
        parts = [pool.pixels(pool.rows).cpu() for pool in (self, self.like(more))]
        return self.like(torch.cat(parts))

    def _read_all(self, progress: Progress) -> Tensor:
        n = len(self)
        pixels = torch.empty(n, self.size, self.size, 3, dtype=torch.uint8, device=self.device)
        for start in range(0, n, _CHUNK):
            stop = min(start + _CHUNK, n)
            pixels[start:stop] = self._read(list(range(start, stop)))
            progress("Reading images", stop, n)
        return pixels

    def _read(self, rows: list[int]) -> Tensor:
        shape = (self.size, self.size, 3)
        if not isinstance(self._source, list) and self._source.shape[1:] == shape:
            pixels = self._source[rows]
        else:
            with ThreadPoolExecutor(torch.get_num_threads()) as threads:
                pixels = np.array(list(threads.map(self._square, rows)), dtype=np.uint8)
        return torch.from_numpy(pixels.reshape(-1, *shape)).to(self.device)

    def _square(self, row: int) -> NDArray[np.uint8]:
        item = self._source[row]
        try:
            image = load_image(item, self.size) if isinstance(item, Path) else Image.fromarray(item)
        except UnreadableImageError as error:
            raise InputError(f"{item} cannot be used: {error}. Repair or remove it.") from error
        return square(image.convert("RGB"), self.size)


def _as_source(images: Any) -> list[Path] | NDArray[np.uint8]:
    if isinstance(images, str | PathLike):
        raise InputError(f"Give a list of image files, not the one path {images}.")
    if isinstance(images, np.ndarray) and images.dtype.kind in "OU":
        images = images.tolist()
    if isinstance(images, Sequence) and all(isinstance(x, str | PathLike) for x in images):
        return [Path(path) for path in images]
    array = np.asarray(images.cpu() if isinstance(images, Tensor) else images)
    if array.ndim == 4 and array.shape[3] == 1:
        array = array[..., 0]
    if array.dtype != np.uint8 or array.ndim < 3 or array.shape[3:] not in ((), (3,)):
        raise InputError(
            "Images must be paths, or a uint8 array of shape (n, height, width) or "
            f"(n, height, width, 3), not {array.dtype} of shape {array.shape}."
        )
    return array
