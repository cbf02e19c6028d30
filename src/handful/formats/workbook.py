"""The cells of an Excel workbook, as the text that its author saw."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook

from handful.errors import InputError
from handful.formats.files import check_unpacked_size

# It remarks on styles and drop-down lists that it would not save again.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def worksheets(name: str, file: BinaryIO) -> Iterator[tuple[str, Iterator[list[str | None]]]]:
    """Each visible worksheet's title and rows."""
    with ZipFile(file) as archive:
        if not any(part.startswith("xl/") for part in archive.namelist()):
            raise InputError(f'{name} is not an Excel workbook. Save it as .xlsx or "CSV UTF-8".')
        check_unpacked_size(name, archive)
    for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs record a wrong extent, which hides rows
            yield sheet.title, ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str | None:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type in ("d", "e"):
        return None
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, str) and float(value).is_integer():
        padded = re.fullmatch("0+", cell.number_format or "")  # 7 shown as 007
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return str(value)
