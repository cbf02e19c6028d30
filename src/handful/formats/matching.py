"""Finding the image that a path in someone's sheet means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

_ABSOLUTE = re.compile(r"/|~/|[a-z][a-z0-9+]*:/")


def match_paths(given: Iterable[str], known: Collection[str], root: Path) -> dict[str, list[str]]:
    """For each given path, the known paths that it may mean: none, one, or several if ambiguous.

    A path is first taken as written; then without regard to slashes, case and Unicode form; then
    as the end of a known path, with or without its extension; then as a known path under another
    folder.
    """
    matches = {path: [path] if path in known else [] for path in given}
    inexact = [path for path, found in matches.items() if not found]
    if not inexact:
        return matches
    index = _Index(known)
    roots = {_loose(str(place)).rstrip("/") + "/" for place in (root.absolute(), root.resolve())}
    elsewhere: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path in inexact:
        loose = _loose(unquote(path[7:]) if path.startswith("file://") else path)
        if inside := next((place for place in roots if loose.startswith(place)), None):
            matches[path] = index.named(loose.removeprefix(inside))
        elif found := index.named(loose) or index.ending_in(loose):
            matches[path] = found
        elif split := index.split_off_folder(loose, _loose(root.resolve().name)):
            elsewhere[split[0]][path] = split[1]
    for folder in _stand_ins(elsewhere, root, any_direct=any(matches.values())):
        matches.update(elsewhere[folder])
    return {path: _same_spelling(path, found) for path, found in matches.items()}


def _stand_ins(folders: Collection[str], root: Path, any_direct: bool) -> list[str]:
    """Those of a sheet's leading folders that stand for the project's own.

    Most do not: `train/1.jpg` and `test/1.jpg` are two images, of which `1.jpg` is at most one.
    """
    name = _loose(root.resolve().name)
    if named_alike := [folder for folder in folders if posixpath.basename(folder) == name]:
        return named_alike
    if len(folders) != 1:
        return []
    return [folder for folder in folders if not any_direct or _ABSOLUTE.match(folder)]


def _same_spelling(path: str, found: list[str]) -> list[str]:
    """Let case decide between `A.jpg` and `a.jpg`, where a folder holds both."""
    if len(found) < 2 or len({_loose(candidate) for candidate in found}) > 1:
        return found
    name = posixpath.basename(path.replace("\\", "/"))
    return [candidate for candidate in found if posixpath.basename(candidate) == name] or found


class _Index:
    def __init__(self, known: Iterable[str]) -> None:
        self._by_path: dict[str, list[str]] = defaultdict(list)
        for path in known:
            self._by_path[_loose(path)].append(path)
        self._by_ending: dict[int, dict[str, list[str]]] = {}
        self._most_parts = max((path.count("/") + 1 for path in self._by_path), default=0)

    def named(self, path: str) -> list[str]:
        return self._by_path.get(path, [])

    def ending_in(self, ending: str) -> list[str]:
        parts = ending.count("/") + 1
        if parts > self._most_parts or _ABSOLUTE.match(ending):
            return []
        if parts not in self._by_ending:
            endings = self._by_ending[parts] = defaultdict(list)
            for loose, paths in self._by_path.items():
                tail = "/".join(loose.split("/")[-parts:])
                for key in {tail, posixpath.splitext(tail)[0]}:
                    endings[key].extend(paths)
        return self._by_ending[parts].get(ending, [])

    def split_off_folder(self, path: str, preferred: str) -> tuple[str, list[str]] | None:
        """A leading folder, and what the rest names: the `preferred` folder, or the shortest."""
        parts = path.split("/")
        cuts = range(max(1, len(parts) - self._most_parts), len(parts))
        for cut in sorted(cuts, key=lambda cut: parts[cut - 1] != preferred):
            if found := self.named("/".join(parts[cut:])):
                return "/".join(parts[:cut]) or "/", found
        return None


def _loose(path: str) -> str:
    slashed = path.strip().strip('"').replace("\\", "/")
    return unicodedata.normalize("NFC", posixpath.normpath(slashed).casefold())
