"""The commands that take a folder from no labels to an export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handful.cli import options
from handful.cli.console import print_sheet, say, say_by_path
from handful.cli.options import open_project


def scan(
    folder: options.Folder,
    classes: options.Classes = "",
    backbone: options.BackboneName = None,
    size: options.Size = None,
    weights: options.Weights = None,
    device: options.Device = None,
    ray: options.Ray = None,
    state: options.State = None,
) -> None:
    """Find and embed the images. Run again to take in new, moved and deleted files."""
    with open_project(folder, state, device) as project:
        names = options.class_names(classes)
        report = project.scan(names, backbone, size=size, weights=weights, ray=ray)
    copies = report.files - report.images
    changes = {"new": report.new, "moved": report.moved, "removed": report.removed}
    say(
        f"{report.files:,} images"
        + f", of which {copies:,} are copies" * (copies > 0)
        + "".join(f"; {count:,} {kind}" for kind, count in changes.items() if count)
        + f"; {report.embedded:,} embedded now."
    )
    if report.with_more_frames:
        say(f"{report.with_more_frames:,} files hold several frames or pages; the first is used.")
    say_by_path(
        f"{len(report.lost_labels):,} files have new content, and no longer have their label:",
        report.lost_labels,
    )
    say_by_path(
        f"{len(report.problems):,} files are set aside (`handful status --json` lists them all):",
        report.problems,
    )


def next_questions(
    folder: options.Folder,
    n: Annotated[int, Option("-n", min=1, help="How many images to ask about.")] = 20,
    strategy: Annotated[str, Option(metavar="NAME", help="How to choose them.")] = "auto",
    random: Annotated[
        bool, Option("--random", help="Draw at random, so that `status` can measure accuracy.")
    ] = False,
    seed: Annotated[int, Option(help="The seed of the strategy's random choices.")] = 0,
    state: options.State = None,
) -> None:
    """Print the images most worth labelling, as a CSV to fill in and import."""
    with open_project(folder, state) as project:
        questions = project.next(n, strategy, random=random, seed=seed)
        if not project.space.scan_finished:
            say("The folder has changed, or a scan did not finish. Run `handful scan`.")
    if not questions:
        say("There is nothing left to ask about.")
    print_sheet(("path", "label", "suggestion"), ((q.path, None, q.suggestion) for q in questions))


def import_labels(
    folder: options.Folder,
    source: Annotated[Path, Argument(help="A sheet, class folders or another tool's export.")],
    state: options.State = None,
) -> None:
    """Read labels. New classes are created; if anything is wrong, nothing is changed."""
    with open_project(folder, state) as project:
        report = project.import_labels(source)
    say(str(report))


def export(
    folder: options.Folder,
    out: Annotated[Path, Argument(help="The file or folder to write.")],
    format: Annotated[
        str, Option(metavar="NAME", help="csv, folders, imagefolder, label-studio, cvat, fiftyone.")
    ] = "csv",
    include_predicted: Annotated[
        bool, Option("--include-predicted", help="Put unaudited guesses in class folders too.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what is at OUT.")] = False,
    state: options.State = None,
) -> None:
    """Write a label for every image, with its source and confidence."""
    with open_project(folder, state) as project:
        report = project.export(
            out, format, include_predicted=include_predicted, overwrite=overwrite
        )
    say(str(report))
