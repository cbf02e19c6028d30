"""Hugging Face's imagefolder: images beside a `metadata.csv` or a `metadata.jsonl`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from handful.formats import table
from handful.formats.copies import copy_image, file_names
from handful.formats.files import decode, read_bytes
from handful.formats.records import LabelSet, Record, parse_confidence, parse_source
from handful.formats.sheet import needs_guard, write_sheet

METADATA_NAMES = ("metadata.csv", "metadata.jsonl")

_COLUMNS = ("file_name", "label", "source", "confidence", "path")
# `datasets` takes these words in a file's name for a split, and then drops the labels.
_SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)(?=[-._ 0-9])"
)
# What it reads from a CSV as a missing value, a boolean or a number that is spelled another way.
_NOT_TEXT = re.compile(
    r"(?!(0|-?[1-9]\d{0,17})$)([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(inf(inity)?|nan)"
    r"|true|false|n/?a|null|none|<na>|#n/?a.*|-?1\.#\w+)",
    re.IGNORECASE,
)


def metadata_files(folder: Path) -> list[Path]:
    """The label files of a data set, at its top or one for each split."""
    for place in ("", "*/"):
        files = sorted(file for name in METADATA_NAMES for file in folder.glob(place + name))
        if files := [file for file in files if _has_labels(file)]:
            return files
    return []


def read(metadata: Path) -> Iterator[Record]:
    if metadata.suffix == ".csv":
        yield from table.read(metadata, copies_in=metadata.parent)
        return
    for number, line in enumerate(decode(read_bytes(metadata)).split("\n"), 1):
        if line.strip():
            row = json.loads(line)
            yield Record(
                str(row.get("path", row["file_name"])),
                None if row.get("label") in (None, "") else _one_label(row["label"]),
                parse_source(row.get("source")),
                parse_confidence(row.get("confidence")),
                f"line {number}",
                metadata.parent / row["file_name"],
            )


def write(labels: LabelSet, out: Path) -> None:
    rows = []
    names = file_names([record.path for record in labels.records])
    for record, name in zip(labels.records, names, strict=True):
        file_name = "images/" + _SPLIT_WORD.sub(lambda word: word[0].title(), name)
        copy_image(labels.root / record.path, out / file_name)
        rows.append((file_name, record.label, record.source, record.confidence, record.path))
    if any(needs_guard(name) or _NOT_TEXT.fullmatch(name) for name in labels.classes):
        with (out / "metadata.jsonl").open("w", encoding="utf-8") as stream:
            stream.writelines(json.dumps(dict(zip(_COLUMNS, r, strict=True))) + "\n" for r in rows)
    else:
        with (out / "metadata.csv").open("w", encoding="utf-8", newline="") as stream:
            write_sheet(stream, _COLUMNS, rows)


def _has_labels(metadata: Path) -> bool:
    """A file of that name may as well hold captions, beside class folders that hold the labels."""
    with metadata.open("rb") as file:
        start = decode(file.readline(10_000).rstrip(b"\r\n"))
    hidden = metadata.parent.name.startswith(".")
    return not hidden and "file_name" in start and "label" in start


def _one_label(value: object) -> str:
    if not isinstance(value, str | int):
        raise ValueError(f"the label {value!r} is not one class name")
    return str(value)
