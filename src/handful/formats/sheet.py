"""Writing sheets so that a spreadsheet takes every name as text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from handful.formats.records import LabelSet

# Apostrophes already in front count too, so that taking one off always undoes the guard.
_NEEDS_GUARD = re.compile(r"'*(?!-[0-9]+\Z)[\s=+\-@]")


def write_sheet(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV. None is an empty cell, and text that looks like a formula gets a leading `'`."""
    writer = csv.writer(stream, lineterminator="\n")
    # Before Python 3.13, csv leaves a lone carriage return unquoted, which splits the row.
    quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    for row in rows:
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in row)
        (quoting_writer if has_return else writer).writerow(map(_guarded, row))


def write(labels: LabelSet, out: Path) -> None:
    rows = ((r.path, r.label, r.source, r.confidence) for r in labels.records)
    with out.open("w", encoding="utf-8", newline="") as stream:
        write_sheet(stream, ("path", "label", "source", "confidence"), rows)


def needs_guard(text: str) -> bool:
    return _NEEDS_GUARD.match(text) is not None


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and needs_guard(text) else text


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and needs_guard(cell) else cell
