"""The main job through the command line, on a flat copy of a folder of class folders."""

import argparse
import csv
import io
import random
import shutil
import tempfile
from pathlib import Path

from processes import DATA, handful, print_table, python, typical

ROUNDS, BATCH = 5, 20


def job(images, work):
    photos, sheet, truth = work / "photos", work / "sheet.csv", {}
    photos.mkdir()
    files = sorted(images.glob("*/*"))
    for number, file in enumerate(random.Random(0).sample(files, len(files))):
        truth[Path(shutil.copy(file, photos / f"{number}{file.suffix}")).name] = file.parent.name

    yield "`python -c 'import torch'`", typical(lambda: python("-c", "import torch"))
    yield "`--help`", typical(lambda: handful("--help"))
    yield f"`scan`, {len(files):,} images", handful("scan", photos)
    yield "`scan` again", handful("scan", photos)
    for _ in range(ROUNDS):
        asked = csv.DictReader(io.StringIO(handful("next", photos, "-n", BATCH).output))
        sheet.write_text(
            "path,label\n" + "".join(f"{q['path']},{truth[q['path']]}\n" for q in asked)
        )
        imported = handful("import", photos, sheet)
    yield "`next`", typical(lambda: handful("next", photos, "-n", BATCH))
    yield "`import`", imported
    exported = handful("export", photos, work / "labels.csv")
    rows = csv.DictReader(io.StringIO((work / "labels.csv").read_text()))
    right = sum(row["label"] == truth[row["path"]] for row in rows) / len(truth)
    yield f"`export` ({right:.1%} right, from {ROUNDS * BATCH} answers)", exported
    yield "`status`", handful("status", photos)
    yield "`autolabel`", handful("autolabel", photos)
    yield "`train`", handful("train", photos, "--out", work / "model")
    yield (
        "`predict`, 100 images",
        handful("predict", work / "model", *sorted(photos.glob("[!.]*"))[:100]),
    )
    yield "`demo`", handful("demo", "--out", work / "demo")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=DATA / "images" / "eurosat")
    with tempfile.TemporaryDirectory() as work:
        steps = job(parser.parse_args().images, Path(work))
        print_table(
            ["command", "seconds", "peak MB"], ([name, *run.cells()] for name, run in steps)
        )
