"""Label Studio's JSON tasks, for its image classification template."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.sax.saxutils import quoteattr

from handful.formats.records import LabelSet, Record, parse_confidence
from handful.labels import Source

_LOCAL_FILE = re.compile(r".*?/data/local-files/?\?d=(.*)")
_UPLOADED_FILE = re.compile(r".*?/data/upload/\d+/(?:[0-9a-f]{8}-)?(.*)")


def read(tasks: list[Any]) -> Iterator[Record]:
    for number, task in enumerate(tasks, 1):
        data = task.get("data", task)  # "JSON-MIN" puts the data and the choice side by side
        path, where = _path(data), f"task {task.get('id', number)}"
        # An export may list predictions by their ids alone.
        predictions = [item for item in task.get("predictions", ()) if isinstance(item, dict)]
        answers = _choices(task.get("annotations", ())) if "data" in task else _choice(task)
        if answers:
            yield from (Record(path, answer, Source.HUMAN, where=where) for answer in answers)
        elif guesses := _choices(predictions[-1:]):
            score = parse_confidence(predictions[-1].get("score"))
            yield Record(path, guesses[0], Source.PREDICTED, score, where)
        else:
            yield Record(path, None, where=where)


def write(labels: LabelSet, out: Path) -> None:
    with out.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, record in enumerate(labels.records):
            stream.write(",\n" if number else "\n")
            stream.write(json.dumps(_task(record, labels.root.name)))
        stream.write("\n]\n")


def labelling_config(classes: Sequence[str]) -> str:
    """The set-up of a Label Studio project that fits the tasks."""
    choices = "".join(f"<Choice value={quoteattr(name)}/>" for name in classes)
    return (
        '<View><Image name="image" value="$image"/>'
        f'<Choices name="choice" toName="image">{choices}</Choices></View>'
    )


def _task(record: Record, folder: str) -> dict[str, Any]:
    # Label Studio serves only subfolders of its document root, hence the folder's own name.
    url = "/data/local-files/?d=" + quote(f"{folder}/{record.path}")
    task: dict[str, Any] = {"data": {"image": url, "path": record.path}}
    value = {"choices": [record.label]}
    result = [{"from_name": "choice", "to_name": "image", "type": "choices", "value": value}]
    if record.is_from_model:
        version = f"handful-{record.source}"
        score = {} if record.confidence is None else {"score": record.confidence}
        task["predictions"] = [{"model_version": version, **score, "result": result}]
    elif record.label is not None:
        task["annotations"] = [{"result": result, "was_cancelled": False}]
    return task


def _path(data: dict[str, Any]) -> str:
    if "path" in data:
        return str(data["path"])
    # The image's key is whatever the project's set-up calls it.
    url = data.get("image") or next((value for value in data.values() if "/" in str(value)), "")
    served = _LOCAL_FILE.match(url) or _UPLOADED_FILE.match(url)
    return unquote(served[1] if served else url.partition("?")[0])


def _choices(annotations: Sequence[Any]) -> list[str]:
    return [
        str(choice)
        for annotation in annotations
        if not annotation.get("was_cancelled")
        for result in annotation.get("result") or ()
        for choice in result.get("value", {}).get("choices", ())
    ]


def _choice(task: dict[str, Any]) -> list[str]:
    choice = task.get("choice", task.get("label"))
    if isinstance(choice, dict):
        return [str(name) for name in choice["choices"]]
    return [str(choice)] if isinstance(choice, str | int) else []
