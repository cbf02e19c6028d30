"""Names for the files and folders of an export, valid on Windows, macOS and Linux alike."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

# A leading dot would hide the file, and Windows drops a trailing dot or space.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]\Z')
_WINDOWS_DEVICE = re.compile(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))")
_STEM_BYTES = 200


def folder_names(classes: Sequence[str]) -> dict[str, str]:
    """A folder for each class. Those whose names need no change get them first."""
    ordered = sorted(classes, key=lambda name: _safe(name) != name)
    return dict(zip(ordered, _distinct(map(_safe, ordered)), strict=True))


def file_names(paths: Sequence[str]) -> list[str]:
    """A name for each path, with a stem of its own. `a/1.jpg` beside `b/1.jpg` is `a_1.jpg`."""
    files = [PurePosixPath(path) for path in paths]
    uses = Counter(_folded(file.stem) for file in files)
    stems = (
        file.stem if uses[_folded(file.stem)] == 1 else str(file).removesuffix(file.suffix)
        for file in files
    )
    return [
        stem + _UNSAFE.sub("_", f"_{file.suffix}")[1:]
        for stem, file in zip(_distinct(map(_safe, stems)), files, strict=True)
    ]


def distinct_stems(paths: Sequence[str]) -> list[str]:
    """The same paths, except that `1.png` beside `1.jpg` becomes `1~2.png`, and `\\` is `_`."""
    paths = [path.replace("\\", "_") for path in paths]
    suffixes = [PurePosixPath(path).suffix for path in paths]
    stems = _distinct(map(str.removesuffix, paths, suffixes))
    return [stem + suffix for stem, suffix in zip(stems, suffixes, strict=True)]


def copy_image(image: Path, target: Path) -> None:
    """A real copy: through a link, editing the export would change the original."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(image, target)


def _safe(name: str) -> str:
    shortened = name.encode()[:_STEM_BYTES].decode(errors="ignore")
    return _WINDOWS_DEVICE.sub("_", _UNSAFE.sub("_", shortened))


def _distinct(names: Iterable[str]) -> list[str]:
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        candidate = name
        while uses[_folded(candidate)]:
            uses[_folded(name)] += 1
            candidate = f"{name}~{uses[_folded(name)]}"
        uses[_folded(candidate)] += 1
        distinct.append(candidate)
    return distinct


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
