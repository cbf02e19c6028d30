"""Reading a sheet as people save it: CSV with any usual separator, or an Excel workbook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from handful.errors import InputError
from handful.formats.files import MAX_ROWS, decode, read_bytes
from handful.formats.records import Record, parse_confidence, parse_source
from handful.formats.sheet import unguarded
from handful.labels import Source

Row: TypeAlias = Sequence[str | None]
"""None is a cell whose text a spreadsheet has destroyed, such as a date or an error."""

# Headings, in lower case without spaces or punctuation. The earlier one wins.
_PATH_HEADINGS = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "filename", "file", "imagefile"),
    *("imagename", "image", "img", "photo", "picture", "imageid", "name", "id"),
)
_LABEL_HEADINGS = ("label", "labels", "classname", "class", "category", "choice", "tag", "target")
_SEPARATORS = ",;\t|"
_ROWS_TO_HEADER = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_IMAGE_NAME = re.compile(r".\.(jpe?g|png|tiff?|webp|bmp|gif|avif|hei[cf]|dcm)\s*$", re.IGNORECASE)


class _Layout(NamedTuple):
    header_row: int
    """Counted from 1, and 0 in a sheet without a header."""
    width: int
    path: int
    label: int
    source: int | None = None
    confidence: int | None = None
    file_name: int | None = None


def read(file: Path, copies_in: Path | None = None) -> Iterator[Record]:
    """Read a sheet's rows. A `file_name` column names images in the folder `copies_in`."""
    content = read_bytes(file)
    tables = _workbook(file.name, content) if content[:4] == b"PK\3\4" else _csv(file.name, content)
    found = False
    for place, layout, rows in tables:
        found = True
        yield from _records(file.name, place, layout, rows, copies_in)
    if not found:
        raise InputError(
            f"{file.name} has no header that names a path column and a label column. "
            'Put "path" above the file names and "label" above the classes.'
        )


def _csv(name: str, content: bytes) -> Iterator[tuple[str, _Layout, Iterable[Row]]]:
    text = decode(content)
    if "\0" in text:
        raise InputError(
            f'{name} is not a sheet that can be read. Save it as "CSV UTF-8" or .xlsx.'
        )
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Check that it was saved.")
    _check_rows(name, text.count("\n"))
    for find_layout in (_layout_by_header, _layout_without_header):
        for separator in _SEPARATORS:
            top = islice(_csv_rows(name, text, separator, strict=False), _ROWS_TO_HEADER)
            if layout := find_layout(name, top):
                yield "row", layout, _csv_rows(name, text, separator, strict=True)
                return


def _csv_rows(name: str, text: str, separator: str, strict: bool) -> Iterator[Row]:
    lines = (line[0] for line in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    last_good_line = 0
    try:
        for row in reader:
            last_good_line = reader.line_num
            yield row
    except csv.Error as error:
        if strict:
            raise InputError(
                f"{name}, line {last_good_line + 1}, is not valid CSV ({error}). "
                "Look for a quotation mark that is not closed, or text after a closing one."
            ) from error


def _workbook(name: str, content: bytes) -> Iterator[tuple[str, _Layout, Iterable[Row]]]:
    from handful.formats.workbook import worksheets

    for title, rows in worksheets(name, io.BytesIO(content)):
        top = list(islice(rows, _ROWS_TO_HEADER))
        if layout := _layout_by_header(name, top) or _layout_without_header(name, top):
            yield f"{title} row", layout, chain(top, rows)


def _layout_by_header(name: str, top: Iterable[Row]) -> _Layout | None:
    for number, row in enumerate(top, 1):
        headings = [_heading(cell) for cell in row]
        path, label = _column(headings, *_PATH_HEADINGS), _column(headings, *_LABEL_HEADINGS)
        if path is None or label is None:
            continue
        for column in (path, label):
            if headings.count(headings[column]) > 1:
                raise InputError(f"{name} has two columns named {row[column]!r}. Rename one.")
        others = (_column(headings, heading) for heading in ("source", "confidence", "filename"))
        return _Layout(number, len(row), path, label, *others)
    return None


def _layout_without_header(name: str, top: Iterable[Row]) -> _Layout | None:
    """Only a file name and one other cell leave no doubt about which is the label."""
    first = next((row for row in top if any(row)), ())
    filled = [column for column, cell in enumerate(first) if cell]
    paths = [column for column in filled if _IMAGE_NAME.search(first[column] or "")]
    if len(filled) != 2 or len(paths) != 1:
        return None
    filled.remove(paths[0])
    return _Layout(0, len(first), paths[0], filled[0])


def _heading(cell: str | None) -> str:
    return re.sub(r"[\W_]", "", cell or "").lower()


def _column(headings: list[str], *wanted: str) -> int | None:
    return next((headings.index(heading) for heading in wanted if heading in headings), None)


def _records(
    name: str, place: str, layout: _Layout, rows: Iterable[Row], copies_in: Path | None
) -> Iterator[Record]:
    header: tuple[str | None, str | None] | None = None
    known_source, odd_source = False, ""
    for number, row in enumerate(rows, 1):
        _check_rows(name, number)
        path, label = _cell(row, layout.path), _cell(row, layout.label)
        if number == layout.header_row:
            header = (path, label)
        # Sheets that were pasted together repeat their header.
        if number <= layout.header_row or (path, label) == header:
            continue
        where = f"{place} {number}"
        if path is None or label is None:
            raise InputError(
                f"{name}, {where}, holds a date or an error in place of "
                "a name. Format the column as Text and type the name again."
            )
        if not path.strip() and not label.strip():
            continue
        if place == "row" and any(cell and cell.strip() for cell in row[layout.width :]):
            raise InputError(
                f"{name}, {where}, has more cells than the first row. Name every column, and put "
                "quotation marks around a name that holds the separator."
            )
        said = (_cell(row, layout.source) or "").strip()
        source = parse_source(said)
        if source is not None:
            known_source = True
        elif said and not odd_source:
            odd_source = f"{where}, gives the source {said!r}"
        # In one of our own sheets, a slip in this column would make a guess pass for a person's.
        if known_source and odd_source:
            raise InputError(f"{name}, {odd_source}. Write one of: {', '.join(Source)}.")
        file_name = _cell(row, layout.file_name)
        yield Record(
            unguarded(path),
            unguarded(label) if label.strip() else None,
            source,
            parse_confidence(_cell(row, layout.confidence)),
            where,
            copies_in / file_name if copies_in and file_name else None,
        )


def _check_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows. Import it in parts.")


def _cell(row: Row, column: int | None) -> str | None:
    return row[column] if column is not None and column < len(row) else ""
