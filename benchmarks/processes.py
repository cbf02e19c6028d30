"""Timing whole processes, and printing results."""

import os
import subprocess
import sys
import time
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


def print_table(header, rows):
    for row in [header, ["---"] * len(header)]:
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
