"""The formats that labels can leave in."""

from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

from handful.errors import InputError, check_choice
from handful.formats import cvat, fiftyone, folders, imagefolder, label_studio, sheet
from handful.formats.records import LabelSet


class Writer(NamedTuple):
    write: Callable[[LabelSet, Path], None]
    fills_folder: bool = False
    """Whether it is given an empty folder, which it fills with copies of the images."""
    needs_label: bool = False
    """Whether an image without a label has no place in it."""


WRITERS: Final = {
    "csv": Writer(sheet.write),
    "folders": Writer(folders.write, fills_folder=True, needs_label=True),
    "imagefolder": Writer(imagefolder.write, fills_folder=True, needs_label=True),
    "label-studio": Writer(label_studio.write),
    "cvat": Writer(cvat.write, fills_folder=True),
    "fiftyone": Writer(fiftyone.write, fills_folder=True),
}


def find_writer(format: str, out: Path) -> Writer:
    check_choice("format", format, WRITERS)
    suffix = out.suffix.lower()
    if format == "cvat" and suffix == ".xml":
        return Writer(cvat.write_annotations)
    if format == "csv" and suffix in (".json", ".jsonl", ".xml", ".zip", ".xls", ".xlsx"):
        raise InputError(
            f"{out.name} would hold CSV under another format's name. End the name in .csv, or "
            f"choose a format from: {', '.join(WRITERS)}."
        )
    return WRITERS[format]
