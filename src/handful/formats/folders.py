"""One folder a class, as torchvision's ImageFolder reads."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from handful.formats.copies import copy_image, file_names, folder_names
from handful.formats.files import read_json
from handful.formats.records import LabelSet, Record, parse_source

_MANIFEST = ".handful-folders.json"
"""What folders cannot say: the exact class names, and who gave each label."""

_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_NOT_CLASSES = {"unlabeled", "unlabelled", "unsorted"}


def read(folder: Path, images: Sequence[str]) -> Iterator[Record]:
    """Label each of `images` by its first folder, or by its second under `train/` and the like."""
    manifest = read_json(folder / _MANIFEST) if (folder / _MANIFEST).exists() else {}
    classes, exported = manifest.get("classes", {}), manifest.get("images", {})
    places = [image.split("/") for image in images]
    in_splits = not manifest and any(len(place) > 2 for place in places)
    in_splits &= all(place[0].lower() in _SPLITS for place in places if len(place) > 1)
    for image, (*parents, name) in zip(images, places, strict=True):
        parent = next(iter(parents[1:] if in_splits else parents), None)
        label = classes.get(parent, None if str(parent).lower() in _NOT_CLASSES else parent)
        path, source, confidence = exported.get(name, (image, None, None))
        yield Record(path, label, parse_source(source), confidence, image, folder / image)


def write(labels: LabelSet, out: Path) -> None:
    folders = folder_names(labels.classes)
    images = {}
    names = file_names([record.path for record in labels.records])
    for record, name in zip(labels.records, names, strict=True):
        copy_image(labels.root / record.path, out / folders[str(record.label)] / name)
        images[name] = (record.path, record.source, record.confidence)
    manifest = {"classes": {folder: name for name, folder in folders.items()}, "images": images}
    (out / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
