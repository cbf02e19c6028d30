"""What people have said so far, read once for each change to the history."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from handful.project.classes import Classes
from handful.project.history import Entry, How
from handful.project.workspace import Workspace


@dataclass(frozen=True)
class Standing:
    revision: int
    classes: Classes
    current: dict[int, Entry]
    skips: dict[int, int]
    """The action that last skipped an image, which may have a label all the same."""

    @classmethod
    def read(cls, space: Workspace) -> Self:
        history = space.history
        revision = history.revision()  # first, so that the rest is never older than it claims
        skips = {e.image: e.action for e in history.entries() if e.how is How.SKIPPED}
        current = history.current()
        return cls(revision, history.classes(), current, skips)

    @cached_property
    def labels(self) -> dict[int, int]:
        return {
            i: entry.class_id for i, entry in self.current.items() if entry.class_id is not None
        }

    @cached_property
    def counts(self) -> Counter[int]:
        """Labelled images by class id."""
        return Counter(self.labels.values())
