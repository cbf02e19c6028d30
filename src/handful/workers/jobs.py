"""Work that is written once, wherever it runs."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from handful.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[Item, Result]):
    run: Callable[[Iterable[Item], Progress], Iterable[Result]]
    """Takes a stream, so that it can read ahead. After a crash it gets the same items again."""
    chunk: int = 1
    """How many items a cluster's worker takes at a time."""
    reads: Sequence[Path] = ()
    """What every worker must find."""
    writes: Path | None = None
    """An existing folder that must be one and the same for every worker."""


class PerWorker(Generic[T]):
    """An expensive object that each process makes on first use, keeps, and never sends on."""

    def __init__(self, make: Callable[[Progress], T]) -> None:
        self._make = make
        self._made: T | None = None

    def get(self, progress: Progress) -> T:
        if self._made is None:
            self._made = self._make(progress)
        return self._made

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._make,)


class Workers(Protocol):
    are_remote: bool

    def map(
        self, job: Job[Item, Result], items: Iterable[Item], progress: Progress
    ) -> Generator[Result, None, None]:
        """Each result once, in any order. Items are drawn only as they are needed."""


class ThisMachine:
    are_remote = False

    def map(
        self, job: Job[Item, Result], items: Iterable[Item], progress: Progress
    ) -> Generator[Result, None, None]:
        yield from job.run(items, progress)
