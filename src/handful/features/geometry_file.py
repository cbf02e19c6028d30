"""A pool's geometry kept on disk, since a large pool's takes far longer than a round does."""

import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from handful.atomic import atomic_path
from handful.features.geometry import Geometry

_METHOD = 5
"""Raise this when `Geometry.of` changes, so that older files are made again."""


def cached_geometry(path: Path, keys: Tensor, unit: Tensor) -> Geometry:
    """For rows that `keys` identify. A file that is damaged or is of other rows is updated."""
    known, stored = _read(path, unit.device)
    if known is not None and torch.equal(stored, keys):
        return known
    _, was, now = np.intersect1d(stored, keys, assume_unique=True, return_indices=True)
    if known is not None and known.can_follow(len(stored) + len(keys) - 2 * len(now)):
        places = np.full(len(stored), -1)
        places[was] = now
        geometry = known.followed(unit, torch.as_tensor(places, device=unit.device))
    else:
        geometry = Geometry.of(unit)
    tensors = {name: tensor.cpu() for name, tensor in vars(geometry).items()}
    # With no duplicates the leaders are `group_of` itself, which safetensors will not store twice.
    tensors |= {"leaders": tensors["leaders"].clone(), "keys": keys}
    tensors["checksum"] = torch.tensor(_checksum(tensors))
    with suppress(OSError, SafetensorError), atomic_path(path) as draft:  # a full disk costs time
        safetensors.torch.save_file(tensors, draft)
    return geometry


def _read(path: Path, device: torch.device) -> tuple[Geometry | None, Tensor]:
    """The stored geometry, if it is sound, and the keys of its rows."""
    with suppress(OSError, SafetensorError, KeyError):
        tensors = safetensors.torch.load_file(path)
        if int(tensors.pop("checksum")) == _checksum(tensors):
            keys = tensors.pop("keys")
            return Geometry(**{name: tensor.to(device) for name, tensor in tensors.items()}), keys
    return None, torch.empty(0, dtype=torch.long)


def _checksum(tensors: dict[str, Tensor]) -> int:
    checksum = _METHOD
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].contiguous().numpy().data, checksum)
    return checksum
