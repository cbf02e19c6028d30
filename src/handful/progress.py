"""How long jobs report progress, without knowing who shows it."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with the stage's name, the units done, and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
