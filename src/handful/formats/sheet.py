"""Sheets, written so that a spreadsheet takes every name as text."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Apostrophes already in front count too, so that taking one off always undoes the guard.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def write_sheet(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV. None is an empty cell, and text that looks like a formula gets a leading `'`."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_guarded(cell) for cell in row] for row in rows)


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
