"""The Ray actors that do one job, and what happens when one of them is lost."""

import logging
import os
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from handful.errors import ClusterError, HandfulError
from handful.progress import Progress, silent
from handful.workers.jobs import Item, Job, Result

_CORES_PER_WORKER = 4  # small batches gain little from more, and each worker holds its own model
_ATTEMPTS = 3
_LOOK_SECONDS = 2.0
_LOSSES = (
    exceptions.RayActorError,
    exceptions.ActorUnschedulableError,
    exceptions.ObjectLostError,
    exceptions.OutOfMemoryError,
)

_log = logging.getLogger(__name__)


class Place(NamedTuple):
    """Room for one worker."""

    node: str
    host: str
    number: int
    cores: int
    gpus: int


def places(nodes: Iterable[Mapping[str, Any]], use_gpus: bool) -> Iterator[Place]:
    """One for each GPU, and on a node without any, one for every few cores."""
    for node in nodes:
        cores = int(node["Resources"].get("CPU", 0))
        gpus = int(node["Resources"].get("GPU", 0)) if use_gpus else 0
        if node["Alive"] and cores:
            count = gpus or max(cores // _CORES_PER_WORKER, 1)
            host = node["NodeManagerHostname"]
            for number in range(count):
                yield Place(node["NodeID"], host, number, cores // count, min(gpus, 1))


class _Worker:
    """The actor. Its copy of the job lasts from chunk to chunk, with what that has loaded."""

    def begin(
        self, job: Job[Any, Any], shared: Mapping[Path, Path], directory: Path, release: str
    ) -> list[Any]:
        """`shared` has, for each path that the job needs, one whose presence proves it."""
        if (own := version("handful")) != release:
            raise ClusterError(f"handful is at version {own}. Install {release} on every machine.")
        with suppress(OSError):  # only relative paths need it, and they are checked next
            os.chdir(directory)
        for path, proof in shared.items():
            if not os.access(proof.expanduser(), os.R_OK):
                raise ClusterError(
                    f"{path} cannot be seen. Put it on storage that every machine of the cluster "
                    "has at the same path."
                )
        self._job = job
        return []

    def work(self, items: list[Any]) -> list[Any]:
        return list(self._job.run(items, silent))


@dataclass
class _Chunk:
    items: list[Any]
    losses: int = 0


class Crew(Generic[Item, Result]):
    """Keeps a worker in every place of the cluster, and at most one chunk with each."""

    def __init__(
        self,
        job: Job[Item, Result],
        items: Iterable[Item],
        shared: Mapping[Path, Path],
        use_gpus: bool,
    ) -> None:
        self._job = job
        self._items = iter(items)
        self._shared = shared
        self._use_gpus = use_gpus
        self._actors: dict[Place, Any] = {}
        self._idle: deque[Place] = deque()
        self._calls: dict[Any, tuple[Place, _Chunk | None]] = {}
        """A call without a chunk is a worker's start."""
        self._waiting: deque[_Chunk] = deque()
        self._losses: Counter[Place] = Counter()
        """Since the place last finished a chunk."""
        self._last_loss = ""
        self._looked_at = -_LOOK_SECONDS

    def results(self, progress: Progress) -> Iterator[Result]:
        while self._has_waiting_chunk() or self._is_working():
            self._fill_places()
            if not self._is_working():
                progress("Waiting for the cluster's workers", 0, 0)
            finished, _ = ray.wait(list(self._calls), timeout=_LOOK_SECONDS)
            results = [result for call in finished for result in self._collect(call)]
            while self._idle and self._has_waiting_chunk():
                self._hand_over(self._idle.popleft(), self._waiting.popleft())
            yield from results

    def close(self) -> None:
        for actor in self._actors.values():
            ray.kill(actor)

    def _is_working(self) -> bool:
        return any(chunk for _, chunk in self._calls.values())

    def _has_waiting_chunk(self) -> bool:
        if not self._waiting and (items := list(islice(self._items, self._job.chunk))):
            self._waiting.append(_Chunk(items))
        return bool(self._waiting)

    def _places(self) -> Iterator[Place]:
        return places(ray.nodes(), self._use_gpus)  # type: ignore[no-untyped-call]

    def _fill_places(self) -> None:
        """Also those of nodes that have just joined, and of workers that have crashed."""
        if self._actors and time.monotonic() < self._looked_at + _LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        for place in self._places():
            if place not in self._actors and self._losses[place] < _ATTEMPTS:
                self._start(place)
        if not self._actors:
            raise ClusterError(
                f"The cluster has no workers{self._last_loss}. Give it a node with a CPU and "
                "handful installed, and run this again; it goes on where it stopped."
            )

    def _start(self, place: Place) -> None:
        actor_class: Any = ray.remote(_Worker)
        self._actors[place] = actor = actor_class.options(
            num_cpus=place.cores,
            num_gpus=place.gpus,
            scheduling_strategy=NodeAffinitySchedulingStrategy(place.node, soft=False),
        ).remote()
        call = actor.begin.remote(self._job, self._shared, Path.cwd(), version("handful"))
        self._calls[call] = place, None

    def _hand_over(self, place: Place, chunk: _Chunk) -> None:
        self._calls[self._actors[place].work.remote(chunk.items)] = place, chunk

    def _collect(self, call: Any) -> list[Result]:
        place, chunk = self._calls.pop(call)
        try:
            results: list[Result] = ray.get(call)
        except exceptions.RayTaskError as error:
            if isinstance(error.cause, HandfulError):
                raise type(error.cause)(f"On the worker {place.host}: {error.cause}") from error
            if isinstance(error.cause, OSError | ImportError):
                raise ClusterError(f"On the worker {place.host}: {error.cause}") from error
            raise
        except _LOSSES as error:
            self._lose(place, chunk, error)
            return []
        if chunk:
            del self._losses[place]
        self._idle.append(place)
        return results

    def _lose(self, place: Place, chunk: _Chunk | None, error: Exception) -> None:
        ray.kill(self._actors.pop(place))
        self._losses[place] += 1
        reason = str(error).strip().rpartition("\n")[2]
        self._last_loss = f" (the last was lost on {place.host}: {reason})"
        # Idle workers on dead nodes would use up the chunk's attempts without trying it.
        alive = set(self._places())
        for gone in [idle for idle in self._idle if idle not in alive]:
            self._idle.remove(gone)
            del self._actors[gone]
        if chunk is None:
            if self._losses[place] == _ATTEMPTS:
                _log.warning("A worker on %s does not start: %s", place.host, reason)
            return
        chunk.losses += 1
        if chunk.losses == _ATTEMPTS:
            raise ClusterError(
                f"{_ATTEMPTS} workers died at the same piece of work{self._last_loss}. Check that "
                "they have enough memory, and run this again; it goes on where it stopped."
            ) from error
        self._waiting.appendleft(chunk)
        _log.warning("A worker on %s was lost. Another takes over its work.", place.host)
