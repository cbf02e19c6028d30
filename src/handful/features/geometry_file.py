"""A pool's geometry kept on disk, since a large pool's takes far longer than a round does."""

import zlib
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from handful.atomic import atomic_path
from handful.features.geometry import Geometry

_METHOD = 3
"""Raise this when `Geometry.of` changes, so that older files are made again."""


def cached_geometry(unit: Tensor, path: Path) -> Geometry:
    """A file that is missing, damaged or made from other features is replaced."""
    with suppress(OSError, SafetensorError, KeyError):
        tensors = safetensors.torch.load_file(path, str(unit.device))
        if int(tensors.pop("checksum")) == _checksum(unit, tensors):
            return Geometry(**tensors)
    geometry = Geometry.of(unit)
    # With no duplicates these two are one tensor, which safetensors will not store twice.
    tensors = vars(geometry) | {"leaders": geometry.leaders.clone()}
    tensors["checksum"] = geometry.leaders.new_tensor(_checksum(unit, tensors))
    with (
        suppress(OSError, SafetensorError),
        atomic_path(path) as draft,
    ):  # a full disk costs only time
        safetensors.torch.save_file(tensors, draft)
    return geometry


def _checksum(unit: Tensor, tensors: dict[str, Tensor]) -> int:
    checksum = _METHOD
    for tensor in [unit, *(tensors[name] for name in sorted(tensors))]:
        checksum = zlib.crc32(tensor.cpu().contiguous().numpy().data, checksum)
    return checksum
