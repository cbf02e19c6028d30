"""Decode many files on threads, a batch ahead of whoever uses them."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from handful.errors import UnreadableImageError
from handful.images.decode import FRAMES, load_image

_MAX_THREADS = 8  # each may hold a full-size image


@dataclass(frozen=True)
class Decoded:
    path: Path
    pixels: NDArray[np.uint8] | None = None
    problem: str | None = None
    """Why there are no pixels."""
    frames: int = 1


def square(image: Image.Image, size: int) -> NDArray[np.uint8]:
    """The whole image as a square, HWC. Nothing is cropped, since the subject may be at an edge."""
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def batch_size_for(size: int) -> int:
    """Sixteen images at 224 px, and about as many pixels at other sizes."""
    return min(max(16 * 224**2 // size**2, 4), 256)


def decode_batches(paths: Iterable[Path], size: int, batch_size: int) -> Iterator[list[Decoded]]:
    """Every path, in order, as a square of `size` or as the reason that it cannot be read."""

    def decode(path: Path) -> Decoded:
        try:
            image = load_image(path, at_least=size)
        except UnreadableImageError as error:
            return Decoded(path, problem=str(error))
        return Decoded(path, square(image, size), frames=image.info.get(FRAMES, 1))

    remaining = iter(paths)
    queued: deque[Future[Decoded]] = deque()
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        while True:
            wanted = islice(remaining, 2 * batch_size - len(queued))
            queued.extend(threads.submit(decode, path) for path in wanted)
            if not queued:
                return
            yield [queued.popleft().result() for _ in range(min(batch_size, len(queued)))]
    finally:
        threads.shutdown(cancel_futures=True)
