"""Messages and progress. Both go to stderr, so that stdout holds only data."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from handful.progress import Progress

_EXAMPLES = 5


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Control characters in users' names must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say_by_path(heading: str, details: Mapping[str, str]) -> None:
    if details:
        say(heading)
        for path, detail in list(details.items())[:_EXAMPLES]:
            say(f"  {path}: {detail}")
        if len(details) > _EXAMPLES:
            say(f"  and {len(details) - _EXAMPLES:,} more")


def print_sheet(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from handful.formats.sheet import write_sheet

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    write_sheet(sys.stdout, header, rows)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for the current stage. Nothing shows until a stage reports."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    tasks: dict[str, bars.TaskID] = {}
    logged_at = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal logged_at
        if stage not in tasks:
            while tasks:
                display.remove_task(tasks.popitem()[1])
            tasks[stage] = display.add_task(stage, completed=done)
            display.start()
        display.update(tasks[stage], completed=done, total=total or None)
        [task] = display.tasks
        logged_at = logged_at or display.get_time()
        # A log file gets a line now and then, in place of a bar that redraws itself.
        if display.disable and task.time_remaining and display.get_time() > logged_at + 15:
            logged_at = display.get_time()
            say(f"{stage}: {done:,} of {total:,}, about {task.time_remaining:.0f} s left")

    try:
        yield report
    finally:
        if tasks:
            display.stop()
