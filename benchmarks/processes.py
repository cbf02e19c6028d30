"""Timing whole processes, and printing results."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("HANDFUL_DATA", "data"))


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def cells(self):
        return [f"{self.seconds:.2f}", f"{self.megabytes:,.0f}"]


def python(*arguments):
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Timed(time.perf_counter() - start, usage.ru_maxrss / unit, output)


def handful(*arguments):
    return python("-m", "handful", *arguments)


def typical(run):
    return sorted(run() for _ in range(5))[2]


@contextmanager
def served(*arguments):
    """The address of `handful label`, while it runs."""
    command = [sys.executable, "-m", "handful", "label", *arguments, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def print_table(header, rows):
    for row in [header, ["---"] * len(header)]:
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
