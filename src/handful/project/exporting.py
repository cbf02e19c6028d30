"""`export`: write labels out whole or not at all, and never over someone's work."""

import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from handful.atomic import atomic_path
from handful.errors import InputError, NotReadyError, UnreadableImageError
from handful.formats.label_studio import labelling_config
from handful.formats.records import LabelSet, Record
from handful.formats.writing import find_writer
from handful.images.decode import image_size
from handful.images.find import IGNORE_MARKER
from handful.labels import JUNK, Source
from handful.project import ledger
from handful.project.catalogue import digest_of
from handful.project.learning import ProjectLearner
from handful.project.outcome import Outcomes, outcomes
from handful.project.store import FILE_NAME
from handful.project.workspace import Workspace

_MARKER_TEXT = b"Written by handful export. Scans leave this folder out.\n"
_KINDS = (*map(str, Source), "unlabelled")
_CONFIDENCE_DIGITS = 4
_RECENT_FILES = "exported files"
_RECENT_FILES_KEPT = 100


@dataclass(frozen=True)
class ExportReport:
    path: Path
    counts: dict[str, int]
    """The files written, by `human`, `auto`, `predicted` and `unlabelled`."""
    notes: list[str]

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self.counts.items())
        return "\n".join([f"Wrote {self.path}: {counts}.", *self.notes])


def export(
    space: Workspace,
    learner: Callable[[], ProjectLearner],
    out: Path,
    format: str,
    *,
    include_predicted: bool,
    overwrite: bool,
    notes: Sequence[str],
) -> ExportReport:
    """Write every file's outcome. Only class folders need `include_predicted` to hold guesses."""
    writer = find_writer(format, out)
    target = out.expanduser().resolve()
    _check_target(space, target, writer.fills_folder, overwrite)
    guesser = learner()
    files = space.catalogue.files()
    best = outcomes(space, guesser, files.values())
    records, unlabelled = _records(space, files, best)
    records, left_out = _chosen(records, format, include_predicted, writer.needs_label)
    notes = [*notes, *unlabelled, *left_out]
    if (audit := best.audit) and (audit.auto or audit.state == "failed"):
        notes += audit.message.splitlines()
    classes = [*space.history.classes().names.values(), *(r.label for r in records if r.label)]
    labels = LabelSet(space.folder.resolve(), list(dict.fromkeys(classes)), records, _size_of)
    try:
        with atomic_path(target) as draft:
            if writer.fills_folder:
                draft.mkdir()
                (draft / IGNORE_MARKER).write_bytes(_MARKER_TEXT)
            writer.write(labels, draft)
            # Before the file appears, or a crash could leave guesses that pass for a person's.
            _remember(space, records, format, draft)
            if target.is_dir():
                _remove(target)
    except OSError as error:
        raise InputError(_failure(error, out, labels.root)) from error
    if format == "label-studio":
        notes.append(
            f"In Label Studio, serve local files from {labels.root.parent}, add {labels.root} as "
            f"local storage, and use this labelling set-up:\n{labelling_config(labels.classes)}"
        )
    counts = Counter(str(r.source) if r.label is not None else "unlabelled" for r in records)
    return ExportReport(out, {kind: counts[kind] for kind in _KINDS if counts[kind]}, notes)


def _records(
    space: Workspace, paths: Iterable[str], best: Outcomes
) -> tuple[list[Record], list[str]]:
    records = [
        Record(path, label, source, round(confidence, _CONFIDENCE_DIGITS) if source else None)
        for path, (label, source, confidence) in zip(paths, best.rows(), strict=True)
    ]
    notes = []
    if unlabelled := sum(record.label is None for record in records):
        why = (
            "the model needs labels from two classes before it can guess"
            if len({record.label for record in records} - {None}) < 2
            else "they have not been embedded. Run `handful scan`, then export again"
        )
        notes.append(f"Without a label: {unlabelled:,}, as {why}.")
    if problems := space.catalogue.problems():
        notes.append(f"Left out: {len(problems):,} that cannot be read; `handful scan` lists them.")
    return records, notes


def _chosen(
    records: list[Record], format: str, include_predicted: bool, needs_label: bool
) -> tuple[list[Record], list[str]]:
    notes = []
    if format == "folders":
        records = [record for record in records if record.label != JUNK]
        guesses = sum(record.source is Source.PREDICTED for record in records)
        if guesses and not include_predicted:
            records = [record for record in records if record.source is not Source.PREDICTED]
            notes.append(
                f"Left out: {guesses:,} with only the model's guess, which a folder cannot mark as "
                "such. Audit them with `handful autolabel`, or add --include-predicted."
            )
    if needs_label:
        records = [record for record in records if record.label is not None]
        if not records:
            raise NotReadyError("No image has a class yet. Label some, then export again.")
    return records, notes


def _check_target(space: Workspace, target: Path, as_folder: bool, overwrite: bool) -> None:
    folder, state = space.folder.resolve(), space.state.resolve()
    if (
        target.is_relative_to(state)
        or folder.is_relative_to(target)
        or state.is_relative_to(target)
    ):
        raise InputError(f"{target} holds the project itself. Give the export a name of its own.")
    if not target.exists():
        return
    if not (target.is_dir() if as_folder else target.is_file()):
        kind = "folder" if as_folder else "file"
        raise InputError(f"{target} exists and is not a {kind}. Give the name of a new {kind}.")
    if as_folder:
        if not any(target.iterdir()):
            return
        marker = target / IGNORE_MARKER
        if not marker.is_file() or marker.read_bytes() != _MARKER_TEXT:
            raise InputError(f"{target} is not empty. Give a new or empty folder.")
        if any(target.rglob(FILE_NAME)):
            raise InputError(f"{target} now holds a project of its own. Give a new folder.")
    else:
        digest = digest_of(target)
        if space.catalogue.image_with(digest) is not None and target.stat().st_size > 0:
            raise InputError(f"{target} is one of the project's images. Give another name.")
        if target.stat().st_size == 0 or digest.hex() in space.store.setting(_RECENT_FILES, []):
            return  # nothing of anyone's is lost with it
    if not overwrite:
        raise InputError(
            f"{target} exists, and may hold changes that were never imported. "
            "Give another name, or add --overwrite to replace it."
        )


def _remember(space: Workspace, records: Sequence[Record], format: str, written: Path) -> None:
    digests = [digest_of(written).hex()] if written.is_file() else []
    with space.store.transaction():
        ledger.remember(space, records, format)
        recent = [*space.store.setting(_RECENT_FILES, []), *digests]
        space.store.set_setting(_RECENT_FILES, recent[-_RECENT_FILES_KEPT:])


def _remove(folder: Path) -> None:
    """Move it out of sight first, so that a crash never leaves half an export under its name."""
    shutil.rmtree(folder.rename(folder.with_name(f".handful-draft-{secrets.token_hex(6)}")))


def _size_of(image: Path) -> tuple[int, int]:
    try:
        return image_size(image)
    except UnreadableImageError as error:
        raise InputError(f"{image} cannot be used: {error}. Run `handful scan` again.") from error


def _failure(error: OSError, out: Path, folder: Path) -> str:
    if isinstance(error, FileNotFoundError) and Path(error.filename or "").is_relative_to(folder):
        return f"{error.filename} is gone. Run `handful scan`, then export again."
    return (
        f"{out} cannot be written ({error.strerror or error}). Check the free space and the "
        "permissions, and close any program that has it open."
    )
