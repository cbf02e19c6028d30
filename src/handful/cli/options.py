"""Arguments that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from handful.cli.console import progress_bars

if TYPE_CHECKING:
    from handful.project.project import Project

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder of images.", show_default=False)]
State = Annotated[
    Path | None,
    Option("--project", help="Keep the project here, not in DIR/.handful; for a read-only DIR."),
]
Device = Annotated[
    str | None, Option(help="Such as cpu or cuda:1. By default a GPU where there is one.")
]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Spread the work over this Ray cluster: HOST:PORT, or auto."),
]
Classes = Annotated[
    str, Option(metavar="A,B", help="Classes to start with. More can come at any time.")
]
BackboneName = Annotated[
    str | None,
    Option(
        "--backbone",
        metavar="NAME",
        help="A timm model, or 'pixels' for no download. DINOv2-S/14 at first; it is remembered.",
    ),
]
Size = Annotated[int | None, Option(help="The side in pixels at which the backbone sees images.")]
Weights = Annotated[
    Path | None, Option(help="A local file with the backbone's weights, for use offline.")
]


def class_names(classes: str) -> list[str]:
    return [name for name in classes.split(",") if name.strip()]


@contextmanager
def open_project(
    folder: Path, state: Path | None, device: str | None = None
) -> Iterator["Project"]:
    from handful.project.project import Project

    with progress_bars() as progress:
        yield Project(folder, state, device=device, progress=progress)
