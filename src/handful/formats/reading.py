"""Recognising which format a source is in, and reading it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from json import JSONDecodeError
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

from handful.errors import InputError
from handful.formats import cvat, fiftyone, folders, imagefolder, label_studio, table
from handful.formats.files import read_json
from handful.formats.records import Record


def read_labels(source: Path, list_images: Callable[[Path], Sequence[str]]) -> list[Record]:
    """Read a file or a folder in any format. `list_images` gives the paths in class folders."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    try:
        return list(_read_folder(source, list_images) if source.is_dir() else _read_file(source))
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"{source} cannot be read ({error.strerror or error}). "
            "Check its permissions, and close any program that has it open."
        ) from error
    except (JSONDecodeError, ParseError, BadZipFile, ZlibError, EOFError) as error:
        raise InputError(f"{source} is damaged ({error}). Save or export it again.") from error
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} is not laid out like an export of Label Studio, CVAT, FiftyOne or Hugging "
            f"Face ({detail}). Export it again, or import a sheet with the columns path and label."
        ) from error


def _read_file(file: Path) -> Iterator[Record]:
    suffix = file.suffix.lower()
    if suffix == ".jsonl" or file.name in imagefolder.METADATA_NAMES:
        return imagefolder.read(file)
    if suffix == ".xml":
        return cvat.read(file)
    if suffix == ".zip":
        return cvat.read_archive(file)
    if suffix != ".json":
        return table.read(file)
    content = read_json(file)
    if isinstance(content, list):
        return label_studio.read(content)
    return fiftyone.read(content, file.parent)


def _read_folder(folder: Path, list_images: Callable[[Path], Sequence[str]]) -> Iterator[Record]:
    if (folder / cvat.ANNOTATIONS).is_file():
        return _read_file(folder / cvat.ANNOTATIONS)
    if (folder / fiftyone.LABELS).is_file() and (folder / "data").is_dir():
        return _read_file(folder / fiftyone.LABELS)
    if files := imagefolder.metadata_files(folder):
        return (
            replace(record, where=f"{file.relative_to(folder).as_posix()} {record.where}")
            for file in files
            for record in imagefolder.read(file)
        )
    records = list(folders.read(folder, list_images(folder)))
    if all(record.label is None for record in records):
        raise InputError(
            f"{folder} has no class folders. Give the folder that holds one subfolder of images "
            "for each class, or give a sheet."
        )
    return iter(records)
