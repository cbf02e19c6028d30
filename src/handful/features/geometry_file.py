"""A pool's geometry kept on disk, since a large pool's takes far longer than a round does."""

import zlib
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from handful.atomic import atomic_path
from handful.features.geometry import Geometry

_METHOD = 4
"""Raise this when `Geometry.of` changes, so that older files are made again."""


def cached_geometry(path: Path, keys: Tensor, unit: Tensor) -> Geometry:
    """For rows that `keys` identify. A file that is damaged or is of other rows is replaced."""
    known = _read(path, keys, unit.device)
    if known is not None and len(known.group_of) == len(keys):
        return known
    grows = known is not None and known.can_grow_to(len(keys))
    geometry = known.grown(unit) if known is not None and grows else Geometry.of(unit)
    # With no duplicates the leaders are `group_of` itself, which safetensors will not store twice.
    tensors = vars(geometry) | {"leaders": geometry.leaders.clone(), "keys": keys}
    tensors["checksum"] = torch.tensor(_checksum(tensors))
    with suppress(OSError, SafetensorError), atomic_path(path) as draft:  # a full disk costs time
        safetensors.torch.save_file(tensors, draft)
    return geometry


def _read(path: Path, keys: Tensor, device: torch.device) -> Geometry | None:
    """The stored geometry, if it is sound and its rows are the first of `keys`."""
    try:
        tensors = safetensors.torch.load_file(path)
        sound = int(tensors.pop("checksum")) == _checksum(tensors)
        stored = tensors.pop("keys")
    except (OSError, SafetensorError, KeyError):
        return None
    if not sound or not torch.equal(stored, keys[: len(stored)]):
        return None
    return Geometry(**{name: tensor.to(device) for name, tensor in tensors.items()})


def _checksum(tensors: dict[str, Tensor]) -> int:
    checksum = _METHOD
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].cpu().contiguous().numpy().data, checksum)
    return checksum
