"""What is kept of each round, so that a killed run resumes and a report can be drawn."""

from pathlib import Path

from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor

from handful.atomic import atomic_path
from handful.learning.loop import Turn


class Record(BaseModel):
    """A turn of the loop, with its scores. Accuracies and shares run from 0 to 1."""

    turn: Turn
    labels: int
    """Held from the start or from the oracle when the model trained."""
    questions: int
    junk_questions: int
    pseudo_labels: int
    pseudo_label_accuracy: float | None
    """Of those that the model trained on, where the truth is known."""
    classes_found: int
    accuracy: float | None
    """On the test set; None before the first label."""
    agreement: float | None
    """Between the model and the labels of the batch that it has just chosen."""
    distilled_accuracy: float | None = None
    """On the test set, of the student that the last round's model taught."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def records(self) -> list[Record]:
        records: list[Record] = []
        while (file := self._file(len(records), "json")).exists():
            records.append(Record.model_validate_json(file.read_bytes()))
        return records

    def memory(self, round: int) -> dict[str, Tensor]:
        file = self._file(round, "safetensors")
        return load_file(file) if file.exists() else {}

    def save(self, record: Record, memory: dict[str, Tensor]) -> None:
        """The record is written last, so that a round is either whole or not there."""
        round = record.turn.round
        if memory and record.turn.choice:
            with atomic_path(self._file(round, "safetensors")) as draft:
                save_file({key: x.contiguous().clone() for key, x in memory.items()}, draft)
        with atomic_path(self._file(round, "json")) as draft:
            draft.write_text(record.model_dump_json(), encoding="utf-8")
        self._file(round - 1, "safetensors").unlink(missing_ok=True)

    def _file(self, round: int, extension: str) -> Path:
        return self._path / f"round-{round}.{extension}"
