"""FiftyOne's image classification data set: `data/` and `labels.json`."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from handful.formats.copies import copy_image, file_names
from handful.formats.records import LabelSet, Record, parse_confidence, parse_source
from handful.labels import Source

LABELS = "labels.json"


def read(content: dict[str, Any], folder: Path) -> Iterator[Record]:
    classes, data = content.get("classes"), folder / "data"
    copies = {
        file.relative_to(data).as_posix().removesuffix(file.suffix): file
        for file in data.rglob("*")
        if file.is_file()
    }
    for stem, entry in content["labels"].items():
        for item in (entry or [None]) if isinstance(entry, list) else [entry]:
            fields = item if isinstance(item, dict) else {"label": item}
            confidence = parse_confidence(fields.get("confidence"))
            source = parse_source((fields.get("attributes") or {}).get("source"))
            source = source or (None if confidence is None else Source.PREDICTED)
            # FiftyOne exports no confidences unless it is asked to.
            unmarked_in = None if source else "fiftyone"
            label = _class_name(fields["label"], classes)
            yield Record(stem, label, source, confidence, "labels", copies.get(stem), unmarked_in)


def write(labels: LabelSet, out: Path) -> None:
    index = {name: number for number, name in enumerate(labels.classes)}
    entries: dict[str, object] = {}
    names = file_names([record.path for record in labels.records])
    for record, name in zip(labels.records, names, strict=True):
        copy_image(labels.root / record.path, out / "data" / name)
        entry: object = None if record.label is None else index[record.label]
        if record.is_from_model:
            attributes = {"source": record.source}
            entry = {"label": entry, "confidence": record.confidence, "attributes": attributes}
        entries[PurePosixPath(name).stem] = entry
    content = {"classes": list(labels.classes), "labels": entries}
    (out / LABELS).write_text(json.dumps(content), encoding="utf-8")


def _class_name(target: object, classes: list[str] | None) -> str | None:
    if not classes or not isinstance(target, int):
        return None if target is None else str(target)
    if not 0 <= target < len(classes):
        raise ValueError(f"the label {target} is not among its {len(classes)} classes")
    return str(classes[target])
