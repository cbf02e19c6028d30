"""Kill a project's commands at random moments and fill its disk, and check that nothing is lost.

    python benchmarks/durability.py --kills 200 --full-disks 80 [--small-disk DIR]

Each command runs in a fork of this process, so that kills land in our code and not in imports. It
acknowledges each step through a pipe. Afterwards the project must open, hold every acknowledged
label, and hold all or none of the step that was under way.

`--small-disk` is a folder on a file system of some 20 MB, such as a tmpfs, which is really filled.
Without it, a limit on the size of files makes the writes fail.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image

from handful import Project
from handful.errors import HandfulError
from handful.formats.sheet import write_sheet

IMAGES = 400
CLASSES = ("cat", "dog", "owl")
COMMANDS = ("scan", "import", "label", "export")
REFUSED = 3


class Step(NamedTuple):
    run: Callable[[Project], object]
    labels: dict[str, str]
    """What it adds, by file name."""


class Trials:
    def __init__(self, place: Path, seed: int) -> None:
        self.place = place
        self.folder = place / "photos"
        self.random = random.Random(seed)
        self.expected: dict[str, str] = {}
        self.numbers = count()
        self.draw(IMAGES)
        with self.opened() as project:
            project.scan(backbone="pixels")
            self.expected = self.some_labels(30)
            project.label(self.expected)
            project.export(place / "warm-up.csv")

    @contextmanager
    def opened(self) -> Iterator[Project]:
        project = Project(self.folder, device="cpu")
        yield project
        project.space.store.close()  # SQLite forbids carrying a connection across a fork

    def draw(self, images: int) -> None:
        self.folder.mkdir(exist_ok=True)
        for _ in range(images):
            image = Image.frombytes("RGB", (8, 8), self.random.randbytes(192))
            image.save(self.folder / f"{next(self.numbers)}.png")

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("*.png"))

    def some_labels(self, images: int) -> dict[str, str]:
        return {n: self.random.choice(CLASSES) for n in self.random.sample(self.names(), images)}

    def plan(self, command: str) -> list[Step]:
        if command == "label":
            singles = [{name: label} for name, label in self.some_labels(20).items()]
            return [Step(partial(Project.label, labels=labels), labels) for labels in singles]
        if command == "import":
            labels, sheet = self.some_labels(200), self.place / "in.csv"
            with sheet.open("w", newline="") as stream:
                write_sheet(stream, ("path", "label"), labels.items())
            return [Step(lambda project: project.import_labels(sheet), labels)]
        if command == "export":
            return [
                Step(lambda project: project.export(self.place / "out.csv"), {}),
                Step(lambda project: project.export(self.place / "out", "fiftyone"), {}),
            ]
        self.shuffle_files()
        shutil.rmtree(self.folder / ".handful/cache")
        return [Step(lambda project: project.scan(), {})]

    def shuffle_files(self) -> None:
        """Delete, rename and add some images."""
        names = self.random.sample(self.names(), 40)
        for name in names[:20]:
            (self.folder / name).unlink()
            self.expected.pop(name, None)
        for name in names[20:]:
            (self.folder / name).rename(self.folder / f"m{name}")
            if name in self.expected:
                self.expected[f"m{name}"] = self.expected.pop(name)
        self.draw(20)

    def run(
        self, steps: list[Step], kill_after: float | None = None, size_limit: int | None = None
    ) -> tuple[int, int]:
        """The exit code of a fork that takes the steps, and how many it acknowledged."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os._exit(self.take(steps, writer, size_limit))
        os.close(writer)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(child, signal.SIGKILL)
        with os.fdopen(reader, "rb") as acknowledgements:
            done = len(acknowledgements.read())
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), done

    def take(self, steps: list[Step], writer: int, size_limit: int | None) -> int:
        try:
            if size_limit is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
            project = Project(self.folder, device="cpu")
            for step in steps:
                step.run(project)
                os.write(writer, b".")
        except HandfulError:
            return REFUSED
        except BaseException:
            traceback.print_exc()
            return 1
        return 0

    def check(self, steps: list[Step], done: int) -> None:
        for step in steps[:done]:
            self.expected |= step.labels
        under_way = steps[done].labels if done < len(steps) else {}
        with self.opened() as project:
            assert project.space.store.read("PRAGMA integrity_check") == [("ok",)]
            assert project.scan().files == IMAGES
            files, history = project.space.catalogue.files(), project.space.history
            labels, classes = history.labels(), history.classes()
            stored = {n: classes.name(labels[i]) for n, i in files.items() if i in labels}
            assert stored in (self.expected, self.expected | under_way), "labels were lost"
            self.expected = stored
            self.check_exports(project)

    def check_exports(self, project: Project) -> None:
        """An export is absent or whole, and none of its guesses passes for a person's label."""
        sheet, folder = self.place / "out.csv", self.place / "out"
        if sheet.exists():
            assert len(sheet.read_text().splitlines()) == IMAGES + 1
            assert project.import_labels(sheet).added == 0
            sheet.unlink()
        if folder.exists():
            assert len(list(folder.glob("data/*"))) == IMAGES
            assert project.import_labels(folder).added == 0
        for leftover in [folder, *self.place.glob(".handful-draft-*")]:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)


def kill(trials: Trials, times: int) -> Counter[str]:
    """Kills that come after the command has ended do not count."""
    seconds: dict[str, float] = {}
    killed: Counter[str] = Counter()
    while killed.total() < times:
        command = min(COMMANDS, key=killed.__getitem__)
        steps, start = trials.plan(command), time.perf_counter()
        delay = trials.random.uniform(0, seconds[command]) if command in seconds else None
        code, done = trials.run(steps, kill_after=delay)
        seconds.setdefault(command, time.perf_counter() - start)
        assert code in (0, -signal.SIGKILL), f"{command} failed"
        killed[command] += code != 0
        trials.check(steps, done)
    return killed


def fill(trials: Trials, times: int, really: bool) -> Counter[str]:
    """Runs in which the command found room enough do not count."""
    refused: Counter[str] = Counter()
    filler, commands = trials.place / "filler", cycle(COMMANDS)
    while refused.total() < times:
        command = next(commands)
        steps, room = trials.plan(command), int(2 ** trials.random.uniform(10, 21))
        if really:
            filler.write_bytes(bytes(max(shutil.disk_usage(trials.place).free - room, 0)))
        code, done = trials.run(steps, size_limit=None if really else room)
        filler.unlink(missing_ok=True)
        assert code in (0, REFUSED), f"{command} gave a traceback on a full disk"
        refused[command] += code != 0
        trials.check(steps, done)
    return refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--full-disks", type=int, default=80)
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).free > 10**9:
        sys.exit(f"{options.small_disk} has over 1 GB free, and would be filled. Use a small one.")
    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    with tempfile.TemporaryDirectory(dir=options.small_disk) as place:
        trials = Trials(Path(place), options.seed)
        print("killed:", dict(kill(trials, options.kills)))
        print("out of space:", dict(fill(trials, options.full_disks, bool(options.small_disk))))
    print("No acknowledged label was lost.")


if __name__ == "__main__":
    main()
