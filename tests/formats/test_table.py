import csv
import datetime
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from handful.errors import InputError
from handful.formats import table
from handful.formats.sheet import write_sheet
from handful.labels import Source

ROWS = [("a.jpg", "café"), ("b c.jpg", "NA"), ("d.jpg", "007"), ("e.jpg", "1e3"), ("f.jpg", None)]


def text(separator=",", end="\n", header=("path", "label")):
    rows = [header, *ROWS] if header else ROWS
    return "".join(f"{path}{separator}{label or ''}{end}" for path, label in rows)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        file = tmp_path / "labels.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(table.read(file))

    return write_and_read


def pairs(records):
    return [(record.path, record.label) for record in records]


def saved(workbook):
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def xlsx(rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_saved_form_reads_alike(read, encoding, separator, end):
    assert pairs(read(text(separator, end).encode(encoding))) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "Labels, second round\n\n" + text(),
        "Cats, dogs; path\n" + text(";"),
        "sep=;\n" + text(";"),
        text().replace("\n", "\n,\n\n"),
        text().replace("\n", ",,\n"),
        text(header=(" File Name", "CLASS ")),
        text(header=None),
        text().replace("d.jpg", "path,label\nd.jpg"),
        text().rstrip(",\n"),
        "label,id,path\n" + "".join(f"{label or ''},1,{path}\n" for path, label in ROWS),
    ],
)
def test_titles_gaps_and_other_headings_change_nothing(read, content):
    assert pairs(read(content)) == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    records = read('Title\n\npath,label,note\na.jpg,cat,"two\nlines"\n\nb.jpg,dog,\n')
    assert [record.where for record in records] == ["row 4", "row 6"]


def test_a_suggestion_is_never_a_label(read):
    assert pairs(read("path,label,suggestion\na.jpg,,cat\n")) == [("a.jpg", None)]
    for content in ("path,suggestion\na.jpg,cat\n", "a.jpg,dog,cat\n"):
        with pytest.raises(InputError, match="no header"):
            read(content)


def test_source_and_confidence_survive_a_german_spreadsheet(read):
    [ours] = read("path;label;source;confidence\na.jpg;cat;Auto;0,93")
    [theirs] = read("path;label;source;confidence\nb.jpg;dog;flickr;high")
    assert (ours.source, ours.confidence) == (Source.AUTO, 0.93)
    assert (theirs.source, theirs.confidence) == (None, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("path,label,source\na.jpg,cat,predicte\nb.jpg,cat,human", "row 2, gives the source"),
        (b"\xd0\xcf\x11\xe0\0\0\0\0", "Save it as"),
        ("path,label\na.jpg,cat, black\n", "row 2, has more cells"),
        ('path,label\na.jpg,cat\nb.jpg,"dog\nc.jpg,cat\n', "line 3, is not valid CSV"),
        ("path,label,label\na.jpg,cat,dog\n", "two columns named 'label'"),
        (saved(xlsx([["path", "label"], ["a.jpg", datetime.date(2024, 3, 1)]])), "row 2, holds a"),
        (saved(xlsx([["path", "label"], ["a.jpg", "#N/A"]])), "row 2, holds a"),
    ],
    ids=range(8),
)
def test_what_is_ambiguous_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        read(text())


def test_a_workbook_reads_like_a_csv(read):
    workbook = xlsx([["Notes for the team"]])
    sheet = workbook.create_sheet("Labels")
    for row in [["Round 1"], [], [None, "path", "label"], *([None, *row] for row in ROWS)]:
        sheet.append(row)
    assert pairs(read(saved(workbook))) == ROWS


def test_workbook_numbers_read_as_shown(read):
    workbook = xlsx([["path", "label"], *(["a.jpg", value] for value in (7, 7, 2.0, 1.5, True, 0))])
    workbook.active["B2"].number_format = "000"
    labels = [record.label for record in read(saved(workbook))]
    assert labels == ["007", "7", "2", "1.5", "TRUE", "0"]


names = st.text("=+-@'\" \t\r\n,;1a猫\x85\u2028", min_size=1, max_size=6).filter(str.strip)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(names, names), min_size=1, max_size=4))
def test_any_name_stays_text_and_comes_back(tmp_path_factory, rows):
    file = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        write_sheet(stream, ("path", "label"), rows)
    with file.open(encoding="utf-8", newline="") as stream:
        cells = [cell.strip() for row in csv.reader(stream) for cell in row]
    assert all(cell[0] not in "=+-@" or cell[1:].isdigit() for cell in cells)
    assert pairs(table.read(file)) == rows
