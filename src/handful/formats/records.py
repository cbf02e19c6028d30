"""What every format reads into and writes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from handful.labels import Source


@dataclass(frozen=True, slots=True)
class Record:
    """What a file says about one image."""

    path: str
    label: str | None
    source: Source | None = None
    """None where the file does not say who gave the label."""
    confidence: float | None = None
    where: str = ""
    """Its place in the file, in a user's words: "row 3", "task 12"."""
    copy: Path | None = None
    """The image itself, in formats that carry their images along."""
    unmarked_in: str | None = None
    """The format, if its tool may have dropped the mark that this label was a guess."""

    @property
    def is_from_model(self) -> bool:
        return self.source in (Source.AUTO, Source.PREDICTED)


class LabelSet(NamedTuple):
    """What an export writes."""

    root: Path
    classes: Sequence[str]
    """Every label that the records may hold, junk included."""
    records: Sequence[Record]
    size_of: Callable[[Path], tuple[int, int]]
    """An image's width and height."""


def parse_source(value: object) -> Source | None:
    """Other people's sheets have `source` columns too, so unknown words are no error."""
    return _SOURCES.get(str(value).strip().lower())


def parse_confidence(value: object) -> float | None:
    text = str(value).strip().replace(",", ".")
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None


_SOURCES = {source.value: source for source in Source}
