"""Which of a project's files an imported record is about."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from handful.formats.matching import match_paths
from handful.formats.records import Record
from handful.progress import Progress
from handful.project.indexing import digest_chunks
from handful.project.workspace import Workspace


def locate(
    space: Workspace, records: Sequence[Record], files: Mapping[str, int], progress: Progress
) -> list[list[str]]:
    """The files that each record may mean. An image that came along is known by its content."""
    copies = {record.copy for record in records if record.copy and record.copy.is_file()}
    by_content = _match_copies(space, copies, files, progress)
    by_name = match_paths((r.path for r in records if r.copy not in copies), files, space.folder)
    for path, found in by_name.items():
        if len({files[candidate] for candidate in found}) == 1:
            by_name[path] = found[:1]  # identical files leave nothing to choose
    return [by_content[r.copy] if r.copy in copies else by_name[r.path] for r in records]


def _match_copies(
    space: Workspace, copies: Collection[Path], files: Mapping[str, int], progress: Progress
) -> dict[Path, list[str]]:
    root = space.folder.resolve()
    real_folders = {folder: folder.resolve() for folder in {copy.parent for copy in copies}}
    matches: dict[Path, list[str]] = {}
    for copy in copies:
        place = real_folders[copy.parent] / copy.name
        path = place.relative_to(root).as_posix() if place.is_relative_to(root) else ""
        matches[copy] = [path] if path in files else []
    elsewhere = [str(copy) for copy, found in matches.items() if not found]
    for done, digests in digest_chunks(Path(), elsewhere):
        for name, digest in digests.items():
            if (image := space.catalogue.image_with(digest)) is not None:
                matches[Path(name)] = [p for p in space.catalogue.paths(image) if p in files][:1]
        progress("Matching images", done, len(elsewhere))
    return matches
