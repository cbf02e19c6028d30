"""Finding the images under a folder, without decoding any."""

import os
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Final, NamedTuple, TypeAlias

from handful.errors import InputError
from handful.images.kinds import Kind, kind_by_content, kind_by_name, why_not_read

IGNORE_MARKER: Final = ".handful-ignore"
"""A subfolder that holds a file of this name is left out, with everything below it."""

_SYSTEM_NAMES = frozenset(
    {"__MACOSX", "__pycache__", "@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information"}
    | {"lost+found", "DICOMDIR"}
)


FoundFile: TypeAlias = tuple[str, int, int]
"""A path, a size, and the time in nanoseconds of the latest write or rename.

The path is relative to the root, with "/", and spelled as on disk. Renames count because two files
that swap names keep their modification times. A million named tuples would take seconds more.
"""


@dataclass
class Listing:
    files: list[FoundFile] = field(default_factory=list)
    """Sorted by path."""
    unread: dict[str, str] = field(default_factory=dict)
    """The reason, by path, for each file or folder whose absence would surprise its owner."""

    @property
    def paths(self) -> list[str]:
        return [path for path, _, _ in self.files]


def find_images(root: Path) -> Listing:
    """List the images under `root`. Only files with an unknown extension are opened."""
    if not root.exists():
        raise InputError(f"The folder {root} does not exist. Check the path.")
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that holds the images.")
    try:
        return _Walk(root).run()
    except OSError as error:
        raise InputError(
            f"The folder {root} cannot be read ({error.strerror}). Check its permissions."
        ) from error


class _Folder(NamedTuple):
    prefix: str
    real_path: Path
    entered_from: tuple[Path, ...]
    """The real folders in which a link was followed on the way here."""


class _Walk:
    def __init__(self, root: Path) -> None:
        self._listing = Listing()
        self._root = _Folder("", root.resolve(), ())
        self._pending: list[_Folder] = []
        self._followed_links: set[str] = set()

    def run(self) -> Listing:
        self._visit(self._root)
        while self._pending:
            folder = self._pending.pop()
            try:
                if not (folder.real_path / IGNORE_MARKER).exists():
                    self._visit(folder)
            except OSError as error:
                self._set_aside(folder.prefix, f"the folder cannot be read ({error.strerror})")
        return Listing(sorted(self._listing.files), dict(sorted(self._listing.unread.items())))

    def _visit(self, folder: _Folder) -> None:
        with os.scandir(folder.real_path) as scan:
            # Sorted, so that the same links are followed under the same paths on every scan.
            entries = sorted(scan, key=attrgetter("name"))
        for entry in entries:
            if (name := entry.name)[0] == "." or name in _SYSTEM_NAMES:
                continue
            path = folder.prefix + name
            try:
                if entry.is_file():
                    self._take(entry, path)
                elif entry.is_dir():
                    self._queue(entry, folder)
                elif entry.is_symlink() and kind_by_name(name) is not Kind.OTHER:
                    self._set_aside(path, "the link leads to no file")
            except OSError as error:
                self._set_aside(path, f"the file cannot be read ({error.strerror})")

    def _queue(self, entry: os.DirEntry[str], parent: _Folder) -> None:
        real_path, entered_from = Path(entry.path), parent.entered_from
        if entry.is_symlink():
            real_path, entered_from = real_path.resolve(), (*entered_from, parent.real_path)
            leads_back = any(place.is_relative_to(real_path) for place in entered_from)
            # Folders that all link to one another have factorially many paths with no loop.
            if leads_back or entry.path in self._followed_links:
                return
            self._followed_links.add(entry.path)
        self._pending.append(_Folder(f"{parent.prefix}{entry.name}/", real_path, entered_from))

    def _take(self, entry: os.DirEntry[str], path: str) -> None:
        kind = kind_by_name(entry.name) or kind_by_content(Path(entry.path))
        if kind is Kind.OTHER:
            return
        if kind is not Kind.PICTURE and (reason := why_not_read(kind)):
            self._set_aside(path, reason)
        elif not path.isascii() and _printable(path) != path:
            self._set_aside(path, "the name is not valid UTF-8; rename it")
        else:
            status = entry.stat()
            changed_ns = max(status.st_mtime_ns, status.st_ctime_ns)
            self._listing.files.append((path, status.st_size, changed_ns))

    def _set_aside(self, path: str, reason: str) -> None:
        self._listing.unread[_printable(path)] = reason


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
