"""Commands on a project of a million files.

Embedding so many would take hours, so the files are stand-ins, and their features are put straight
into the cache. Everything that is timed runs as it does for a user.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

from processes import handful, print_table
from speed_rounds import LABELLED, blended_pool

from handful import Project
from handful.features.backbone import BackboneSpec
from handful.progress import silent
from handful.project import scanning
from handful.project.store import Store


def make_project(folder, files):
    paths = [f"{number // 1000}/{number}.jpg" for number in range(files)]
    for number, path in enumerate(paths):
        if number % 1000 == 0:
            (folder / path).parent.mkdir()
        (folder / path).write_text(path)
    Store.create((project := Project(folder)).state)
    scanning.refresh(project.space, silent)
    x, y = blended_pool(files)
    project.space.features(BackboneSpec.of()).add(project.space.catalogue.images().keys, x)
    project.scan()
    project.label(
        {
            path: str(y[image - 1])
            for path, image in list(project.space.catalogue.files().items())[:LABELLED]
        }
    )


def steps(folder):
    yield "the first `next`, which prepares the pool", handful("next", folder, "-n", 100)
    yield "`next`", handful("next", folder, "-n", 100)
    yield "`status`", handful("status", folder)
    yield "`scan` with no changes", handful("scan", folder)
    yield "`export`", handful("export", folder, folder / "labels.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as place:
        making = multiprocessing.Process(
            target=make_project, args=(Path(place), parser.parse_args().files)
        )
        making.start()  # in a process of its own, whose memory the commands do not inherit
        making.join()
        rows = ([name, *run.cells()] for name, run in steps(Path(place)))
        print_table(["command", "seconds", "peak MB"], rows)
