"""Features on disk, by the content of their images.

The file is a header and then fixed-size records, each a key, a vector and a checksum. It only
grows, so a reader needs no lock. A torn or damaged record is not found, and is embedded again.
"""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from handful.atomic import atomic_path

_MAGIC = b"handful features"
_HEADER = struct.Struct("<16sII")  # the magic, the width, and the width's complement
_ALL_BITS = 0xFFFFFFFF


class FeatureCache:
    def __init__(self, path: Path) -> None:
        self.path = path

    def keys(self) -> NDArray[np.int64]:
        return self._index()[0]

    def find(self, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        """The position of each key's record, or -1."""
        stored, positions = self._index()
        if len(stored) == 0:
            return np.full(len(keys), -1)
        places = np.searchsorted(stored, keys).clip(max=len(stored) - 1)
        return np.where(stored[places] == keys, positions[places], -1)

    def read(self, positions: NDArray[np.int64]) -> NDArray[np.float16]:
        return np.asarray(self._records()["vector"][positions])

    def add(self, keys: NDArray[np.int64], vectors: NDArray[np.float16]) -> None:
        width = vectors.shape[1]
        records = np.zeros(len(keys), _record_type(width))
        records["key"], records["vector"] = keys, vectors
        records["checksum"] = _checksums(records)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            if self._width() != width:
                with atomic_path(self.path) as draft:
                    draft.write_bytes(_HEADER.pack(_MAGIC, width, width ^ _ALL_BITS))
            with self.path.open("rb+") as file:
                file.seek(_HEADER.size + self._count(records.dtype) * records.itemsize)
                file.write(records.tobytes())

    def _index(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The keys of the sound records, sorted, and their positions."""
        records = self._records()
        sound = np.flatnonzero(_checksums(records) == records["checksum"])
        keys, first = np.unique(records["key"][sound], return_index=True)
        return keys, sound[first]

    def _width(self) -> int | None:
        try:
            with self.path.open("rb") as file:
                magic, width, complement = _HEADER.unpack(file.read(_HEADER.size))
        except (FileNotFoundError, struct.error):
            return None
        return width if magic == _MAGIC and width ^ complement == _ALL_BITS else None

    def _count(self, record: np.dtype[Any]) -> int:
        return (self.path.stat().st_size - _HEADER.size) // record.itemsize

    def _records(self) -> NDArray[Any]:
        width = self._width()
        record = _record_type(width or 1)
        if width is None or (count := self._count(record)) == 0:
            return np.zeros(0, record)
        return np.memmap(self.path, record, "r", _HEADER.size, count)


def _record_type(width: int) -> np.dtype[Any]:
    return np.dtype([("key", "<i8"), ("vector", "<f2", (width,)), ("checksum", "<u4")], align=True)


def _checksums(records: NDArray[Any]) -> NDArray[np.uint32]:
    """Inverted, so that a stretch of zeros is not a sound record."""
    keys = records["key"]
    sums: NDArray[np.uint32] = records["vector"].view("<u2").sum(axis=1, dtype=np.uint32)
    sums += (keys ^ (keys >> 32)).astype(np.uint32)
    return ~sums
