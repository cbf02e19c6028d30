"""A connection to a Ray cluster."""

import logging
import socket
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import ray

from handful.errors import ClusterError
from handful.progress import Progress
from handful.workers.crew import Crew
from handful.workers.jobs import Item, Job, Result

_AUTO = "auto"
_ANSWER_SECONDS = 5


class Cluster:
    are_remote = True

    def __init__(self, use_gpus: bool) -> None:
        self._use_gpus = use_gpus

    def map(
        self, job: Job[Item, Result], items: Iterable[Item], progress: Progress
    ) -> Generator[Result, None, None]:
        with ExitStack() as stack:
            shared = {path: path for path in job.reads}
            if job.writes:  # a new file tells the folder from another of the same name
                token = stack.enter_context(NamedTemporaryFile(dir=job.writes, prefix=".handful-"))
                shared[job.writes] = Path(token.name)
            crew = stack.enter_context(closing(Crew(job, items, shared, self._use_gpus)))
            yield from crew.results(progress)


@contextmanager
def connected(address: str, use_gpus: bool) -> Iterator[Cluster]:
    """A connection that the program has made itself is used, and left open."""
    if ray.is_initialized():
        if address not in (_AUTO, current := ray.get_runtime_context().gcs_address):
            raise ClusterError(
                f"This program is connected to the Ray cluster at {current} already. "
                f"Give {_AUTO!r} to use that one, or call ray.shutdown() first."
            )
        yield Cluster(use_gpus)
        return
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its notices to stdout
        stack.callback(ray.shutdown)
        try:
            if address != _AUTO:  # Ray itself would keep trying for minutes
                socket.create_connection(_host_and_port(address), _ANSWER_SECONDS).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ray.exceptions.RayError) as error:
            raise ClusterError(
                f"The Ray cluster at {address} cannot be joined ({error}). Give the address that "
                "`ray start --head` printed, and run this on one of the cluster's machines."
            ) from error
        yield Cluster(use_gpus)


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise ClusterError(f"{address!r} is not a Ray address. Give HOST:PORT, or {_AUTO!r}.")
