"""What a label is, and where it came from."""

from enum import StrEnum
from typing import Final, TypeAlias

Label: TypeAlias = str | int

JUNK: Final = "(junk)"
"""The answer "none of my classes". Sheets spell it the same way."""

SKIP: Final = "(skip)"
"""In a sheet, the answer "I cannot tell": the image gets no label, and is not asked about again."""


class Source(StrEnum):
    HUMAN = "human"
    AUTO = "auto"
    """The model's label, covered by an audit."""
    PREDICTED = "predicted"
    """The model's guess, with no promise."""
