"""Each thing that a project does, as a command, from Python and through the page's endpoints.

A command is a whole process. In Python and behind the page, the project is already open. Embedding
a million images would take hours, so the files are stand-ins, and their features are put straight
into the cache. Everything that is timed runs as it does for a user.
"""

import argparse
import csv
import io
import json
import multiprocessing
import shutil
import tempfile
import time
from pathlib import Path

import httpx
from processes import handful, print_table, python, seconds, served, typical
from speed_rounds import BATCH, LABELLED, blended_pool

from handful import Project
from handful.features.backbone import BackboneSpec
from handful.progress import silent
from handful.project import scanning
from handful.project.store import Store


def make_project(folder, files):
    """A file's name starts with its class."""
    x, y = blended_pool(files)
    paths = [f"{number // 1000}/{label}-{number}.jpg" for number, label in enumerate(y)]
    for number, path in enumerate(paths):
        if number % 1000 == 0:
            (folder / path).parent.mkdir(parents=True)
        (folder / path).write_text(path)
    Store.create((project := Project(folder)).state)
    scanning.refresh(project.space, silent)
    image_of = project.space.catalogue.files()
    keys = project.space.catalogue.images().keys[[image_of[path] - 1 for path in paths]]
    project.space.features(BackboneSpec.of()).add(keys, x)
    project.scan()
    project.label({path: label_of(path) for path in paths[:LABELLED]})


def label_of(path):
    return Path(path).name.partition("-")[0]


def answer_sheet(paths, sheet):
    sheet.write_text("path,label\n" + "".join(f"{path},{label_of(path)}\n" for path in paths))
    return sheet


def commands(folder, out):
    yield "the first questions, which prepare the pool", handful("next", folder, "-n", BATCH)
    yield "100 questions", (asked := typical(lambda: handful("next", folder, "-n", BATCH)))
    paths = [row["path"] for row in csv.DictReader(io.StringIO(asked.output))]
    yield "100 answers", handful("import", folder, answer_sheet(paths, out / "sheet.csv"))
    yield "status", handful("status", folder)
    yield "a scan with no changes", handful("scan", folder)
    yield "export", handful("export", folder, out / "command.csv")
    yield "train", handful("train", folder, "--out", out / "command-model")
    (folder / paths[0]).unlink()
    yield "questions after a file is deleted", handful("next", folder, "-n", BATCH)
    yield "start an audit", handful("autolabel", folder, "--max-error", 0.2)


def calls(folder, out):
    project = Project(folder)
    paths = [question.path for question in project.next(BATCH)]
    sheet = answer_sheet(paths, out / "sheet.csv")
    yield "100 answers", seconds(lambda: project.import_labels(sheet))
    yield "100 questions", seconds(lambda: project.next(BATCH))
    yield "status", seconds(project.status)
    yield "a scan with no changes", seconds(project.scan)
    yield "export", seconds(lambda: project.export(out / "python.csv"))
    yield "train", seconds(lambda: project.train(out / "python-model"))
    yield "start an audit", seconds(lambda: project.autolabel(0.2))


def requests(folder):
    start, visit = time.perf_counter(), {"seat": "benchmark", "who": "benchmark"}
    with served(folder) as address, httpx.Client(base_url=f"{address}api", timeout=600) as client:

        def post(route, **message):
            return client.post(route, json=visit | message).raise_for_status().json()

        def wait_until(is_done):
            while not is_done(state := post("sync")):
                time.sleep(0.05)
            return state

        def deal():
            return post("deal", task="label", keep=[], recall=[], size=BATCH, n=BATCH)["dealt"]

        client.headers["handful-project"] = wait_until(lambda state: state["fit"])["project"]
        yield "open the page, until it has questions", time.perf_counter() - start
        wait_until(lambda state: not state["scan"] and not state["fitting"])
        cards = []
        while not cards:
            dealing = seconds(lambda: cards.extend(deal()))
        yield "100 questions", dealing
        answers = [{"image": c["id"], "how": "human", "name": label_of(c["path"])} for c in cards]
        yield "100 answers", seconds(lambda: post("answers", token="1", answers=answers))
        wait_until(lambda state: not state["fitting"])
        yield "status", seconds(lambda: post("status"))
        yield "browse", seconds(lambda: post("browse", filter={"show": "predicted"}))
        alike = {"like": [cards[0]["id"]]}
        yield "more like this", seconds(lambda: post("browse", filter=alike))
        yield "export", seconds(lambda: post("export", format="csv"))
        yield "start an audit", seconds(lambda: post("audit/start", max_error=0.2))


def measure(files, place):
    folder = place / "images"
    # In a process of its own, whose memory the commands do not inherit.
    making = multiprocessing.Process(target=make_project, args=(folder, files))
    making.start()
    making.join()
    store = folder / ".handful" / "project.sqlite"
    at_first = shutil.copy(store, place)

    as_commands = {name: run.cells() for name, run in commands(folder, place)}
    shutil.copy(at_first, store)
    in_python = python(__file__, "--calls", place)
    shutil.copy(at_first, store)
    columns = json.loads(in_python.output), dict(requests(folder))

    print(f"\n{files:,} files. The Python process peaked at {in_python.megabytes:,.0f} MB.\n")
    rows = (
        [
            name,
            *as_commands.get(name, ["", ""]),
            *(f"{column[name]:.2f}" if name in column else "" for column in columns),
        ]
        for name in as_commands | columns[1]
    )
    print_table(["", "command, s", "its peak MB", "Python, s", "page, s"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--calls", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.calls:
        print(json.dumps(dict(calls(options.calls / "images", options.calls))))
    for files in () if options.calls else options.files:
        with tempfile.TemporaryDirectory() as place:
            measure(files, Path(place))
