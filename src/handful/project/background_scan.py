"""A scan that runs while people label."""

import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from handful.project.scanning import ScanReport
from handful.project.worker import log_failure


class Step(NamedTuple):
    stage: str
    done: int
    total: int


class _StoppedError(Exception):
    """Unwinds the scan from inside its progress report."""


class BackgroundScan:
    """Runs `scan` on a thread. The scan must report its progress to `report_progress`.

    The steps of `afterwards` follow a scan, until they end or the next scan begins.
    """

    def __init__(
        self, scan: Callable[[], ScanReport], afterwards: Callable[[], Iterable[None]]
    ) -> None:
        self._scan = scan
        self._afterwards = afterwards
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._stopping = False
        self._is_awaited = True
        self._under_way = threading.Event()
        self.step: Step | None = None
        """None unless a scan is running."""
        self.report: ScanReport | None = None
        self.error: Exception | None = None

    def start(self) -> None:
        """Scan, unless a scan is running already."""
        with self._lock:
            if self.step is None:
                self.step, self.error = Step("Finding images", 0, 0), None
                self._thread = threading.Thread(target=self._run, name="scan", daemon=True)
                self._thread.start()

    def raise_early_error(self, timeout: float) -> None:
        """Wait a moment for the mistakes that show at once, such as a folder with no images."""
        self._under_way.wait(timeout)
        was_awaited, self._is_awaited = self._is_awaited, False
        if self.error and was_awaited:
            raise self.error

    def stop(self, timeout: float) -> None:
        self._stopping = True
        if self._thread:
            self._thread.join(timeout)

    def report_progress(self, stage: str, done: int, total: int) -> None:
        if threading.current_thread() is not self._thread:
            return  # another of the project's jobs, such as an export
        if self._stopping:
            raise _StoppedError
        self.step, self._is_awaited = Step(stage, done, total), False
        self._under_way.set()

    def _run(self) -> None:
        try:
            self.report = self._scan()
        except _StoppedError:
            return
        except Exception as error:  # nobody is above this thread to catch it
            self.error = error
            if not self._is_awaited:
                log_failure("The scan stopped", error)
            return
        finally:
            self.step = None
            self._under_way.set()
        for _ in self._afterwards():
            if self._stopping or threading.current_thread() is not self._thread:
                break
