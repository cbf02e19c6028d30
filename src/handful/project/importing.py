"""`import`: take a file's labels as one action, or none of them, and say what was left out."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from handful.errors import InputError
from handful.formats.reading import read_labels
from handful.formats.records import Record
from handful.images.find import find_images
from handful.labels import SKIP, Source
from handful.progress import Progress
from handful.project import ledger
from handful.project.classes import clean_name
from handful.project.history import Answer, How
from handful.project.locating import locate
from handful.project.scanning import shifted_paths
from handful.project.workspace import Workspace

_ROWS_SHOWN = 20
_SHIFTED = "moved, deleted or replaced since the last scan; to label what is there now, scan first"


@dataclass(frozen=True)
class ImportReport:
    added: int
    """Images that had no label."""
    changed: int
    """Images that had another label, which stays in the history."""
    unchanged: int
    """Images that had this label already."""
    new_classes: list[str]
    notes: list[str]
    """Everything that was left out or read in a way that could surprise, with its rows."""

    def __str__(self) -> str:
        lines = [f"Labels: {self.added:,} added, {self.changed:,} changed."]
        if self.unchanged:
            lines.append(f"Already labelled so: {self.unchanged:,}.")
        lines += _listed("New classes", self.new_classes)
        return "\n".join([*lines, *self.notes])


def import_labels(
    space: Workspace, source: Path, who: str, notes: Sequence[str], progress: Progress
) -> ImportReport:
    records = read_labels(source, lambda folder: find_images(folder).paths)
    files = space.catalogue.files()
    matches = locate(space, records, files, progress)
    records, merged = _with_clean_labels(records)
    problems = space.catalogue.problems()
    # A row written before its file changed is not about whatever has that name now.
    shifted = shifted_paths(space)
    for position, record in enumerate(records):
        names = {record.path.replace("\\", "/").removeprefix("./"), *matches[position]}
        if record.copy is None and not shifted.keys().isdisjoint(names):
            matches[position], problems[record.path] = [], _SHIFTED
    unmatched = _unmatched(records, matches, problems)
    paths = [found[0] if len(found) == 1 else None for found in matches]
    if not any(paths):
        headline = f"{source} names no image in {space.folder}. Paths start from that folder."
        raise InputError("\n".join([headline, *unmatched]))
    unchanged, unknown_guesses = ledger.sort_out(space, records, paths)
    given: list[Record] = []
    skipped: set[int] = set()
    left_over: list[Record] = []
    for position, (record, path) in enumerate(zip(records, paths, strict=True)):
        if path is not None and record.label == SKIP:
            skipped.add(files[path])
        elif path is not None and record.label is not None and position not in unknown_guesses:
            (left_over if position in unchanged else given).append(replace(record, path=path))
    labels, disputed = _one_label_each(given, files)

    with space.store.transaction():
        classes = space.history.classes()
        _check_spellings(given, classes.ids)
        entries = space.history.current()
        current = {
            i: classes.name(e.class_id) for i, e in entries.items() if e.class_id is not None
        }
        fresh = {image: label for image, label in labels.items() if current.get(image) != label}
        # A suggestion that was only accepted becomes a person's own answer.
        stored = [i for i in labels if i in fresh or entries[i].how is How.ACCEPTED]
        skips = [Answer.of(image, SKIP) for image in sorted(skipped - labels.keys())]
        if answers := [*(Answer(image, labels[image]) for image in stored), *skips]:
            space.history.record(answers, who, kind="import")

    notes = [*notes, *merged, *unmatched, *disputed]
    notes += [f"Skipped: {len(skips):,}."] * bool(skips)
    notes += _outdated(left_over, files, current | labels)
    notes += _counted(records, unknown_guesses, unchanged)
    changed = len(fresh.keys() & current.keys())
    new_classes = [name for name in dict.fromkeys(fresh.values()) if name not in classes.ids]
    return ImportReport(len(fresh) - changed, changed, len(labels) - len(fresh), new_classes, notes)


def _with_clean_labels(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    cleaned: dict[str | None, str | None] = {None: None}
    spellings: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.label is not None and record.label not in cleaned:
            try:
                cleaned[record.label] = name = clean_name(record.label)
            except InputError as error:
                raise InputError(f"{_shown(record)}: {error} Nothing was imported.") from error
            spellings[name].append(record)
    merged = [_side_by_side(alike) for alike in spellings.values() if len(alike) > 1]
    return (
        [r if cleaned[r.label] == r.label else replace(r, label=cleaned[r.label]) for r in records],
        _listed("Read as one class, as they differ only in ways that do not show", merged),
    )


def _unmatched(
    records: Sequence[Record], matches: Sequence[list[str]], problems: Mapping[str, str]
) -> list[str]:
    unknown, ambiguous = [], []
    for record, found in zip(records, matches, strict=True):
        if not found:
            why = problems.get(record.path)
            unknown.append(_shown(record) + (f" ({why})" if why else ""))
        elif len(found) > 1 and record.label is not None:
            ambiguous.append(f"{_shown(record)} could be {found[0]!r} or {found[1]!r}")
    return [
        *_listed("Not imported, as the project has no such image", unknown),
        *_listed("Not imported, as the name is ambiguous; give its folder too", ambiguous),
    ]


def _one_label_each(
    given: Sequence[Record], files: Mapping[str, int]
) -> tuple[dict[int, str], list[str]]:
    """The label of each image, and a note on identical files whose labels differ."""
    by_file: dict[tuple[str, Path | None], dict[str, Record]] = defaultdict(dict)
    by_image: dict[int, dict[str, Record]] = defaultdict(dict)
    for record in given:
        by_file[record.path, record.copy].setdefault(str(record.label), record)
        by_image[files[record.path]].setdefault(str(record.label), record)
    conflicts = [
        f"{path!r} is {_side_by_side(labels.values())}"
        for (path, _), labels in by_file.items()
        if len(labels) > 1
    ]
    _refuse("a file has two labels; keep one", conflicts)
    disputed = [
        " and ".join(f"{_shown(record)} is {label!r}" for label, record in labels.items())
        for labels in by_image.values()
        if len(labels) > 1
    ]
    agreed = {image: next(iter(labels)) for image, labels in by_image.items() if len(labels) == 1}
    return agreed, _listed("Not imported, as identical files have different labels", disputed)


def _check_spellings(given: Sequence[Record], classes: Collection[str]) -> None:
    """Refuse a new class that is probably another one, spelled differently."""
    first_use: dict[str, Record] = {}
    for record in given:
        first_use.setdefault(str(record.label), record)
    alike: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys([*classes, *first_use]):
        alike[" ".join(unicodedata.normalize("NFKC", name).casefold().split())].append(name)
    clashes = [names for names in alike.values() if len(names) > 1]
    # A spreadsheet damages a name throughout the file, so that every row of it looks edited.
    originals = {form: name for name in classes if name not in first_use for form in _damaged(name)}
    for name in first_use:
        if original := originals.get(_as_number(name)):
            clashes.append([original, name])
    _refuse(
        "classes differ only in spelling; use one spelling, or if they are different classes, "
        "declare them first with `handful scan --classes`",
        [
            " beside ".join(
                f"{name!r} ({first_use[name].where if name in first_use else 'in the project'})"
                for name in names
            )
            for names in clashes
            if any(name not in classes for name in names)
        ],
    )


def _damaged(name: str) -> set[str | float]:
    """What Excel can make of a name: 7 of 007, cafÃ© of café, and ? of 猫."""
    misread = name.encode().decode("cp1252", "replace")
    return {_as_number(name), misread, name.encode("cp1252", "replace").decode("cp1252")}


def _as_number(name: str) -> str | float:
    try:
        return float(name)
    except ValueError:
        return name


def _outdated(
    left_over: Sequence[Record], files: Mapping[str, int], now: Mapping[int, str]
) -> list[str]:
    rows = [
        f"{_shown(record)} was {record.label!r}, and is now "
        + (repr(now[image]) if image in now else "unlabelled")
        for record in left_over
        if record.source is Source.HUMAN and now.get(image := files[record.path]) != record.label
    ]
    return _listed(
        "Not imported, as the label has changed since this export; to bring the old one back, "
        "import a sheet with only the columns path and label",
        rows,
    )


def _counted(
    records: Sequence[Record], unknown_guesses: Collection[int], unchanged: Collection[int]
) -> list[str]:
    counts = {
        "with no label": sum(record.label is None for record in records),
        "unchanged since the export": len(unchanged),
        "marked as a model's, and not from this project's exports; to take them as yours, "
        "import a sheet with only the columns path and label": len(unknown_guesses),
    }
    return [f"Passed over: {count:,} {kind}." for kind, count in counts.items() if count]


def _shown(record: Record) -> str:
    if record.copy is not None and record.copy.as_posix().endswith(record.where):
        return repr(record.where)
    return f"{record.where}: {record.path!r}"


def _side_by_side(records: Iterable[Record]) -> str:
    return " and ".join(f"{record.label!r} ({record.where})" for record in records)


def _listed(headline: str, rows: Sequence[str]) -> list[str]:
    """One note that shows the first rows, or no note if there are none."""
    more = [f"and {len(rows) - _ROWS_SHOWN:,} more"] if len(rows) > _ROWS_SHOWN else []
    return (
        ["\n  ".join([f"{headline} ({len(rows):,}):", *rows[:_ROWS_SHOWN], *more])] if rows else []
    )


def _refuse(reason: str, rows: Sequence[str]) -> None:
    for message in _listed(f"Nothing was imported, as {reason}", rows):
        raise InputError(message)
