"""CVAT for images 1.1, with one tag an image."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from zipfile import ZipFile

from handful.errors import InputError
from handful.formats.copies import copy_image, distinct_stems
from handful.formats.files import check_size, check_unpacked_size
from handful.formats.records import LabelSet, Record
from handful.labels import Source

ANNOTATIONS = "annotations.xml"

# CVAT can mark uploaded tags as "file" whatever they said, so those may be a model's too.
_MODEL_SOURCES = ("auto", "file")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(file: Path) -> Iterator[Record]:
    check_size(file.name, file.stat().st_size)
    with file.open("rb") as stream:
        for record in _records(stream):
            yield replace(record, copy=file.parent / "images" / record.path)


def read_archive(file: Path) -> Iterator[Record]:
    with ZipFile(file) as archive:
        if ANNOTATIONS not in archive.namelist():
            raise InputError(f"{file.name} is not a CVAT export. Unpack it and import the folder.")
        check_unpacked_size(file.name, archive)
        with archive.open(ANNOTATIONS) as stream:
            yield from _records(stream)


def write(labels: LabelSet, out: Path) -> None:
    # Datumaro, which CVAT is built on, knows an image by its path without the extension.
    names = distinct_stems([record.path for record in labels.records])
    for record, name in zip(labels.records, names, strict=True):
        copy_image(labels.root / record.path, out / "images" / name)
    write_annotations(labels, out / ANNOTATIONS, names)


def write_annotations(labels: LabelSet, out: Path, names: Sequence[str] = ()) -> None:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(len(labels.records))
    SubElement(task, "mode").text = "annotation"
    declared = SubElement(task, "labels")
    for name in labels.classes:
        label = SubElement(declared, "label")
        SubElement(label, "name").text = _checked(name)
        SubElement(label, "type").text = "tag"
        SubElement(label, "attributes")
    for number, record in enumerate(labels.records):
        width, height = labels.size_of(labels.root / record.path)
        name = _checked(names[number] if names else record.path)
        image = SubElement(root, "image", id=str(number), name=name)
        image.attrib.update(width=str(width), height=str(height))
        if record.label is not None:
            source = "auto" if record.is_from_model else "manual"
            SubElement(image, "tag", label=record.label, source=source)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(out, encoding="utf-8", xml_declaration=True)


def _records(stream: IO[bytes]) -> Iterator[Record]:
    for _, image in ElementTree.iterparse(stream):
        if image.tag != "image" or "name" not in image.attrib:
            continue
        path, where = image.attrib["name"], f"image {image.get('id', '')}"
        tags = image.findall("tag")
        # People often add their own tag and leave the model's in place.
        by_people = [tag for tag in tags if tag.get("source") not in _MODEL_SOURCES]
        for tag in by_people or tags:
            source = Source.HUMAN if by_people else Source.PREDICTED
            yield Record(path, tag.attrib["label"], source, where=where)
        if not tags:
            yield Record(path, None, where=where)
        image.clear()


def _checked(name: str) -> str:
    if _NOT_IN_XML.search(name):
        raise InputError(f"XML cannot hold the control character in {name!r}. Rename it.")
    return name
