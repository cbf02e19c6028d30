"""Which files a project has, and which image each one holds."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.images.find import FoundFile
from handful.project.store import Store

_KEY = np.dtype("<i8")
"""An image's key in the feature cache is the start of its digest."""


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def cache_keys(digests: Iterable[bytes]) -> NDArray[np.int64]:
    joined = b"".join(digest[: _KEY.itemsize] for digest in digests)
    return np.frombuffer(joined, _KEY).astype(np.int64)


class Images(NamedTuple):
    """Some of the images that are in the folder, in the order of their ids."""

    ids: NDArray[np.int64]
    keys: NDArray[np.int64]
    """Where the feature cache keeps each."""
    copies: NDArray[np.int64]
    """How many files hold each."""


class Catalogue:
    def __init__(self, store: Store) -> None:
        self._store = store

    def revision(self) -> int:
        """A number that rises whenever the files or their features change."""
        return int(self._store.setting("catalogue revision", 0))

    def files(self) -> dict[str, int]:
        """The image id of every readable file, in the order of the paths."""
        return dict(
            self._store.read(
                "SELECT path, image FROM files JOIN images ON images.id = image "
                "WHERE problem IS NULL ORDER BY path"
            )
        )

    def images(self, *, undecodable_too: bool = False) -> Images:
        """The readable images that are in the folder."""
        # Whole columns come as text: a Python object for each of a million rows takes seconds.
        [(held,)] = self._store.read("SELECT group_concat(image) FROM files")
        [(listed, keys)] = self._store.read(
            "SELECT group_concat(id), group_concat(hex(substr(digest, 1, ?)), '') FROM images "
            "WHERE problem IS NULL OR ?",
            _KEY.itemsize,
            undecodable_too,
        )
        ids = np.fromstring(listed or "", np.int64, sep=",")
        holders = np.fromstring(held or "", np.int64, sep=",")
        copies = np.bincount(holders, minlength=ids.max(initial=0) + 1)[ids]
        order = ids.argsort()
        order = order[copies[order] > 0]
        return Images(
            ids[order], np.frombuffer(bytes.fromhex(keys or ""), _KEY)[order], copies[order]
        )

    def last_image(self) -> int:
        """The highest id that any image has had."""
        [(last,)] = self._store.read("SELECT coalesce(max(id), 0) FROM images")
        return int(last)

    def larger_than(self, size: int, limit: int) -> list[int]:
        """The first images whose files have more than `size` bytes."""
        found = self._store.read(
            "SELECT DISTINCT image FROM files NOT INDEXED WHERE image IS NOT NULL AND size > ? "
            "ORDER BY image LIMIT ?",
            size,
            limit,
        )
        return [image for (image,) in found]

    def paths(self, image: int) -> list[str]:
        """The files that hold an image."""
        found = self._store.read("SELECT path FROM files WHERE image = ? ORDER BY path", image)
        return [path for (path,) in found]

    def digest(self, image: int) -> bytes | None:
        found = self._store.read("SELECT digest FROM images WHERE id = ?", image)
        return bytes(found[0][0]) if found else None

    def image_with(self, digest: bytes) -> int | None:
        found = self._store.read("SELECT id FROM images WHERE digest = ?", digest)
        return int(found[0][0]) if found else None

    def problems(self) -> dict[str, str]:
        """The files that are not used, each with the reason."""
        undecodable = self._store.read(
            "SELECT path, problem FROM images JOIN files ON images.id = image "
            "WHERE problem IS NOT NULL"
        )
        return dict(sorted([*self._store.setting("unread", {}).items(), *undecodable]))

    def unhashed(self) -> list[str]:
        """The files that have been seen but not read yet."""
        return [path for (path,) in self._store.read("SELECT path FROM files WHERE image IS NULL")]

    def first_paths(self, images: list[int]) -> dict[int, str]:
        """One file for each of `images` that is in the folder."""
        return dict(
            self._store.read(
                "SELECT image, min(path) FROM files "
                "WHERE image IN (SELECT value FROM json_each(?)) GROUP BY image",
                json.dumps(images),
            )
        )

    def last_seen(self) -> list[FoundFile]:
        """The files as a listing gives them."""
        return self._store.read("SELECT path, size, changed_ns FROM files ORDER BY path")

    def images_at(self, paths: list[str]) -> dict[str, int]:
        """The image of each of `paths` that has been read, decodable or not."""
        return dict(
            self._store.read(
                "SELECT path, image FROM files "
                "WHERE image IS NOT NULL AND path IN (SELECT value FROM json_each(?))",
                json.dumps(paths, ensure_ascii=False),
            )
        )

    def update(
        self, changed: Iterable[FoundFile], gone: Iterable[str], digests: Mapping[str, bytes]
    ) -> None:
        """Take in new and changed files, with the digests known so far, and drop those gone."""
        with self._store.transaction():
            self._store.write_many("DELETE FROM files WHERE path = ?", ([path] for path in gone))
            self._store.write_many("INSERT OR REPLACE INTO files VALUES (?, NULL, ?, ?)", changed)
            self.set_digests(digests)

    def set_digests(self, digests: Mapping[str, bytes]) -> None:
        with self._store.transaction():
            self._store.write_many(
                "INSERT OR IGNORE INTO images (digest) VALUES (?)", ([d] for d in digests.values())
            )
            self._store.write_many(
                "UPDATE files SET image = (SELECT id FROM images WHERE digest = ?2) "
                "WHERE path = ?1",
                digests.items(),
            )
            self.touch()

    def set_problems(self, problems: Mapping[str, str | None]) -> None:
        """Say why the images in some files cannot be decoded, or with None that they can."""
        with self._store.transaction():
            self._store.write_many(
                "UPDATE images SET problem = ?2 "
                "WHERE id = (SELECT image FROM files WHERE path = ?1)",
                problems.items(),
            )
            self.touch()

    def set_unread(self, reasons: Mapping[str, str]) -> None:
        """Keep the list of files that were never opened, such as videos."""
        if reasons != self._store.setting("unread", {}):
            self._store.set_setting("unread", reasons)

    def touch(self) -> None:
        with self._store.transaction():
            self._store.set_setting("catalogue revision", self.revision() + 1)
