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
    catalogue.set_unread(listing.unread)
    last_seen = catalogue.last_seen()
    if last_seen == listing.files:
        return Changes(0, 0, set(), {})
    differing = set(last_seen).symmetric_difference(listing.files)
    changed = [file for file in listing.files if file in differing]
    outdated = {path: size for path, size, _ in differing.difference(changed)}
    gone = outdated.keys() - {path for path, _, _ in changed}

    left = catalogue.images_at(list(outdated))
    left_sizes = {outdated[path] for path in left}
    familiar = [path for path, size, _ in changed if path in left or size in left_sizes]
    digests: dict[str, bytes] = {}
    for done, chunk in digest_chunks(folder, familiar):
        digests |= chunk
        progress("Looking for moved files", done, len(familiar))
    catalogue.update(changed, gone, digests)

    after = catalogue.images_at([path for path in familiar if path in left])
    present = catalogue.first_paths(list(left.values()))
    moved = sum(left[path] in present for path in gone & left.keys())
    return Changes(
        new=max(sum(path not in outdated for path, _, _ in changed) - moved, 0),
        moved=moved,
        gone=gone,
        replaced={path: left[path] for path, image in after.items() if image != left[path]},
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
