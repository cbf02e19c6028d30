"""The commands that make a model and use it."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handful.cli import options
from handful.cli.console import print_sheet, say, say_by_path
from handful.cli.options import open_project
from handful.errors import InputError


def train(
    folder: options.Folder,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to write.")],
    network: Annotated[
        str | None,
        Option(metavar="NAME", help="Train lenet5, vgg16 or a timm model end to end."),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="auto, triplet-al or open-set.")] = "auto",
    epochs: Annotated[int | None, Option(help="By default it suits the network.")] = None,
    size: Annotated[
        int | None, Option(help="The side in pixels at which --network sees images.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model at MODEL.")] = False,
    device: options.Device = None,
    state: options.State = None,
) -> None:
    """Write a self-contained model folder. By default a head on the backbone, in seconds."""
    with open_project(folder, state, device) as project:
        report = project.train(out, network, method, epochs=epochs, size=size, overwrite=overwrite)
    say(str(report))


def predict(
    model: Annotated[Path, Argument(help="A folder that `train` wrote.")],
    images: Annotated[
        list[str], Argument(help="Files or folders, or - to read their paths from stdin.")
    ],
    flags: Annotated[
        bool, Option("--flags", help="Add a column that marks the uncertain and the unfamiliar.")
    ] = False,
) -> None:
    """Print a label for each image, as CSV. No project is needed."""
    from handful.project.predicting import TrainedModel

    given: Iterable[str] = images[0] if len(images) == 1 else images
    if images == ["-"]:
        given = (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer if line.strip())
    predictions = TrainedModel(model).predict(given)
    first = list(islice(predictions, 1))  # so that a wrong path is named before the header
    flagged: Counter[str | None] = Counter()
    problems: dict[str, str] = {}

    def rows() -> Iterator[tuple[object, ...]]:
        for found in chain(first, predictions):
            flagged[found.flag] += 1
            if found.problem:
                problems[found.path] = found.problem
            confidence = found.confidence and round(found.confidence, 4)
            yield (found.path, found.label, confidence, *[found.flag] * flags)

    print_sheet(("path", "label", "confidence", *["flag"] * flags), rows())
    say_by_path(f"{len(problems):,} files could not be read, and have no label:", problems)
    if problems and flagged["unreadable"] == flagged.total():
        raise InputError("None of the images could be read.")
    if flagged["uncertain"] or flagged["unfamiliar"]:
        say(
            f"Worth a person's look: {flagged['uncertain']:,} uncertain, and "
            f"{flagged['unfamiliar']:,} unlike anything the model has seen."
            + " --flags shows which."
            * (not flags)
        )
