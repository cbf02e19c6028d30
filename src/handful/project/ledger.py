"""What exports have said, so that an import can tell which rows a person has changed since."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from handful.formats.records import Record
from handful.labels import Source
from handful.project.workspace import Workspace


class _Said(NamedTuple):
    label: str
    source: str
    confidence: float
    format: str
    first: int
    last: int
    """The history's revisions at the first and the last export that held this row."""


def remember(space: Workspace, records: Iterable[Record], format: str) -> None:
    revision = space.history.revision()
    space.store.write_many(
        "INSERT INTO exported VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6) "
        "ON CONFLICT DO UPDATE SET last_action = ?6",
        (
            (r.path, r.label, r.source, r.confidence, format, revision)
            for r in records
            if r.label is not None
        ),
    )


class Sorted(NamedTuple):
    """Positions in a list of records."""

    unchanged: set[int]
    """Rows that stand as this project exported them."""
    unknown_guesses: set[int]
    """A model's labels that came from elsewhere, so that nobody can tell if they were edited."""


def sort_out(space: Workspace, records: Sequence[Record], paths: Sequence[str | None]) -> Sorted:
    """Find the rows that are not a person's word. `paths` are the files that they matched."""
    said = {
        position: _said_of(space, record.path) or _said_of(space, path)
        for position, (record, path) in enumerate(zip(records, paths, strict=True))
        if record.label is not None and (record.source or record.confidence or record.unmarked_in)
    }
    guesses = [position for position in said if records[position].is_from_model]
    alike = {p: [row for row in said[p] if _same_confidence(row, records[p])] for p in guesses}
    # Confidences are a fingerprint. Someone else's export of the same images shares few of ours.
    scored = [position for position in guesses if records[position].confidence is not None]
    ours = 2 * sum(bool(alike[position]) for position in scored) >= len(scored)
    unknown = {position for position in guesses if not (ours and said[position])}

    twins: dict[int, list[_Said]] = {}
    for position, rows in said.items():
        record = records[position]
        if record.is_from_model:
            rows = [] if position in unknown else alike[position] or rows
        elif record.unmarked_in:
            rows = [row for row in rows if row.format == record.unmarked_in]
        elif record.source is None:  # the column was deleted, but the confidences still tell
            rows = [row for row in rows if _same_confidence(row, record)]
        else:
            rows = [row for row in rows if row.source == Source.HUMAN]
        if same := [row for row in rows if row.label == record.label]:
            twins[position] = same
    # The file is no older than its newest row. A human label that had been replaced by then is
    # not left over from an older export: someone has typed it again.
    made = max((min(row.first for row in rows) for rows in twins.values()), default=0)
    unchanged = {
        position
        for position, rows in twins.items()
        if records[position].is_from_model
        or any(row.source != Source.HUMAN or row.last >= made for row in rows)
    }
    return Sorted(unchanged, unknown)


def _said_of(space: Workspace, path: str | None) -> list[_Said]:
    rows = space.store.read(
        "SELECT label, source, confidence, format, first_action, last_action FROM exported "
        "WHERE path = ?",
        path,
    )
    return [_Said(*row) for row in rows]


def _same_confidence(row: _Said, record: Record) -> bool:
    """Equal as far as the file shows it: a spreadsheet saves the digits that it displays."""
    if record.confidence is None:
        return False
    shown = (round(row.confidence, digits) for digits in (2, 3, 4))
    return any(math.isclose(value, record.confidence, abs_tol=1e-6) for value in shown)
