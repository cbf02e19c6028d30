"""Bring the catalogue into line with the folder."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from handful.images.find import Listing
from handful.progress import Progress
from handful.project.catalogue import Catalogue, digest_of

_CHUNK = 512


@dataclass(frozen=True)
class Changes:
    """How the folder differs from the last look at it."""

    new: int
    moved: int
    gone: set[str]
    """The paths that no longer exist, moved or not."""
    replaced: dict[str, int]
    """The image that each path held before its content changed."""


def take_in(listing: Listing, folder: Path, catalogue: Catalogue, progress: Progress) -> Changes:
    """Record a listing. Files that may be known images are read at once, and the rest later."""
    before = catalogue.last_seen()
    changed = [file for file in listing.files if before.get(file.path, ())[1:] != file[1:]]
    gone = before.keys() - {file.path for file in listing.files}
    catalogue.set_unread(listing.unread)
    if not changed and not gone:
        return Changes(0, 0, set(), {})

    left = {
        path: image
        for path in sorted([*gone, *(file.path for file in changed)])
        if path in before and (image := before[path][0]) is not None
    }
    left_sizes = {before[path][1] for path in left}
    familiar = [file.path for file in changed if file.path in left or file.size in left_sizes]
    digests: dict[str, bytes] = {}
    for done, chunk in digest_chunks(folder, familiar):
        digests |= chunk
        progress("Looking for moved files", done, len(familiar))
    catalogue.update(changed, gone, digests)

    after = {path: image for path, (image, _, _) in catalogue.last_seen().items()}
    present = set(after.values())
    moved = sum(left[path] in present for path in gone & left.keys())
    return Changes(
        new=max(len(after.keys() - before.keys()) - moved, 0),
        moved=moved,
        gone=gone,
        replaced={p: image for p, image in left.items() if after.get(p) not in (None, image)},
    )


def read_the_rest(folder: Path, catalogue: Catalogue, progress: Progress) -> None:
    """Give every file that has only been seen its image."""
    paths = catalogue.unhashed()
    for done, digests in digest_chunks(folder, paths):
        catalogue.set_digests(digests)
        progress("Reading files", done, len(paths))


def digest_chunks(folder: Path, paths: Sequence[str]) -> Iterator[tuple[int, dict[str, bytes]]]:
    """The number of paths gone through so far, and the digests of the latest that could be read."""

    def digest(path: str) -> bytes | None:
        try:
            return digest_of(folder / path)
        except OSError:
            return None

    with ThreadPoolExecutor() as threads:
        for start in range(0, len(paths), _CHUNK):
            chunk = paths[start : start + _CHUNK]
            pairs = zip(chunk, threads.map(digest, chunk), strict=True)
            yield start + len(chunk), {path: found for path, found in pairs if found}
