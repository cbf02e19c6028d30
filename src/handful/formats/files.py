"""Reading a label file, within limits."""

import json
from pathlib import Path
from typing import Any, Final
from zipfile import ZipFile

from bs4.dammit import UnicodeDammit

from handful.errors import InputError

MAX_BYTES: Final = 500 * 10**6
MAX_ROWS: Final = 5 * 10**6


def read_bytes(path: Path) -> bytes:
    check_size(path.name, path.stat().st_size)
    with path.open("rb") as file:
        # A pipe has no size until it has been read.
        content = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
    check_size(path.name, len(content))
    return content


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_BYTES // 10**6} MB. "
            "Check that it is the right file, or import it in parts."
        )


def check_unpacked_size(name: str, archive: ZipFile) -> None:
    """Only XML counts, as the pictures in a workbook or a CVAT archive are never unpacked."""
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    check_size(name, sum(part.file_size for part in parts))


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_json(path: Path) -> Any:
    return json.loads(decode(read_bytes(path)))
