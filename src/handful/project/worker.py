"""A thread that keeps something up to date."""

import logging
import threading
from abc import ABC, abstractmethod

from handful.errors import HandfulError

_LOOK_EVERY_S = 0.25  # for the scan's progress, and for what other processes have changed
_log = logging.getLogger(__name__)


def log_failure(what: str, error: Exception) -> None:
    """With a traceback only if the fault is ours."""
    _log.error("%s: %s", what, error, exc_info=not isinstance(error, HandfulError | OSError))


class Worker(ABC):
    """Calls `catch_up` when woken, and now and then. A failure is kept until a call succeeds."""

    def __init__(self) -> None:
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self.error: Exception | None = None

    @abstractmethod
    def catch_up(self) -> None: ...

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join(timeout)

    def wake(self) -> None:
        self._wake.set()

    def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                self.catch_up()
                self.error = None
            except Exception as error:  # the page shows it, and labels are saved all the same
                if str(error) != str(self.error):
                    log_failure("The model cannot be fitted", error)
                self.error = error
            self._wake.wait(_LOOK_EVERY_S)
