"""The whole job on sample images, with a data set's own labels in place of a person."""

import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from handful.cli import options
from handful.cli.console import printable, progress_bars
from handful.errors import InputError

if TYPE_CHECKING:
    from handful.project.project import Project

_ROUNDS = 5
_MARKER = ".handful-demo"
_PERSON = "demo"


def demo(
    dataset: Annotated[
        str,
        Option(
            metavar="NAME",
            help="For photographs: cifar10, stl10, or a folder of class folders. "
            "These download the backbone.",
        ),
    ] = "digits",
    out: Annotated[Path, Option(help="The folder to work in.")] = Path("handful-demo"),
    backbone: options.BackboneName = None,
) -> None:
    """See the whole job done on sample images, with simulated answers. No network is needed."""
    from handful.cli import pictures
    from handful.experiments.samples import DIGITS, write_samples
    from handful.project.project import Project

    _clear(out)
    folder = out / "images"
    truth = write_samples(dataset, folder)
    classes = sorted(set(truth.values()), key=lambda name: (name == "0", name))  # as on a keyboard
    batch = max(len(classes), 10)
    _show(f"{len(truth):,} images of {dataset} are in {folder}, with no labels.")
    _show("The data set's own labels stand in for a person's answers.\n")

    with progress_bars() as progress, tempfile.TemporaryDirectory() as scratch:
        project = Project(folder, who=_PERSON, progress=progress)
        project.scan(classes, backbone or ("pixels" if dataset == DIGITS else None))
        rival = Project(folder, shutil.copytree(project.state, Path(scratch, "state")))
        asked: list[list[str]] = []
        scores = []
        for _ in range(_ROUNDS):
            asked.append(_answer(project, truth, batch))
            _answer(rival, truth, batch, "random")
            scores.append(
                (_right(project, truth), _right(rival, truth), _right(rival, truth, "random"))
            )
        rival.space.store.close()

    _show("It asked about these first:")
    pictures.draw(folder, {path: truth[path] for path in asked[0]})
    _show(f"\n{'':8}Images labelled correctly, with the questions chosen")
    _show(f"{'answers':8}{'by handful':>12}{'at random':>12}{'at random, plain model':>25}")
    for done, (ours, random, plain) in enumerate(scores, start=1):
        _show(f"{sum(map(len, asked[:done])):<8}{ours:12.1%}{random:12.1%}{plain:25.1%}")
    _audit(project, truth)

    project.export(out / "labels.csv")
    pictures.contact_sheet(folder, asked, out / "asked.png")
    where = shlex.quote(str(folder))
    _show(f"\nEvery label is in {out / 'labels.csv'}, and the questions in {out / 'asked.png'}.")
    _show("Next, try:")
    _show(f"  handful label {where}\n  handful status {where}\n  handful label YOUR_FOLDER")


def _clear(out: Path) -> None:
    """An earlier demo is replaced, unless someone has labelled or added anything in it."""
    from handful.project.project import Project

    if out.exists() and any(out.iterdir()):
        if not (out / _MARKER).exists():
            raise InputError(f"{out} is not empty. Name a new folder with --out.")
        earlier = Project(out / "images")
        ours = {_MARKER, "images", "labels.csv", "asked.png", ".DS_Store"}
        if {path.name for path in out.iterdir()} - ours or (
            earlier.exists and earlier.space.history.people() - {_PERSON}
        ):
            raise InputError(f"{out} holds your own work. Name a new folder with --out.")
        if earlier.exists:
            earlier.space.store.close()
        shutil.rmtree(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()


def _answer(project: "Project", truth: dict[str, str], n: int, strategy: str = "auto") -> list[str]:
    paths = [question.path for question in project.next(n, strategy)]
    project.label({path: truth[path] for path in paths})
    return paths


def _right(project: "Project", truth: dict[str, str], strategy: str = "auto") -> float:
    """The share of files that the strategy's own model, or an answer, labels correctly."""
    from handful.project.outcome import outcomes

    files = project.space.catalogue.files()
    best = outcomes(project.space, project.learner(strategy), files.values()).rows()
    return sum(o.label == truth[path] for path, o in zip(files, best, strict=True)) / len(files)


def _audit(project: "Project", truth: dict[str, str]) -> None:
    from handful.labels import Source
    from handful.project.outcome import outcomes

    _show("\nA user would not know those figures. An audit with random questions can tell.")
    while (report := project.autolabel()).state == "open":
        _answer(project, truth, 10)
    _show(f"After {report.answered} more answers: {report.message.splitlines()[0]}")
    if report.auto:
        files = project.space.catalogue.files()
        auto = zip(files, outcomes(project.space, None, files.values()).rows(), strict=True)
        wrong = sum(o.source is Source.AUTO and o.label != truth[path] for path, o in auto)
        _show(f"In truth {wrong / report.auto:.1%} of those are wrong.")


def _show(text: str) -> None:
    print(printable(text), flush=True)
