"""The commands that say how good the labels are."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from handful.cli import options
from handful.cli.console import printable, say
from handful.cli.options import open_project

if TYPE_CHECKING:
    from handful.project.status import Status

_LISTED = 10


def status(
    folder: options.Folder,
    as_json: Annotated[bool, Option("--json", help="Print everything, for programs.")] = False,
    state: options.State = None,
) -> None:
    """Show counts, measured accuracy, doubtful labels, and whether more labels will help."""
    with open_project(folder, state) as project:
        found = project.status()
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    else:
        print("\n\n".join(printable("\n".join(lines)) for lines in _sections(found)))


def autolabel(
    folder: options.Folder,
    max_error: Annotated[
        float | None, Option(help="The share of automatic labels that may be wrong; 0.05 at first.")
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="auto or triplet-al.")] = None,
    max_questions: Annotated[
        int | None, Option(help="The most that the audit may ask; 300 at first.")
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Begin a new audit. Each try lowers the confidence.")
    ] = False,
    state: options.State = None,
) -> None:
    """Label the rest under an audited bound. Run again to see how the audit stands."""
    with open_project(folder, state) as project:
        report = project.autolabel(max_error, method, max_questions=max_questions, again=again)
    say(str(report))
    if report.state == "open":
        say(
            "Answer its questions in `handful label`, or with `handful next` and `handful import`. "
            "Type (skip) for an image that you cannot tell; that counts as an error."
        )


def _sections(found: "Status") -> Iterator[list[str]]:
    extras = {"skipped": found.skipped, "not embedded yet; run `handful scan`": found.not_embedded}
    yield [
        f"{found.files:,} images: {found.human:,} human, {found.auto:,} auto, "
        f"{found.predicted:,} predicted",
        *(f"{count:,} {what}" for what, count in extras.items() if count),
    ]
    if found.classes:
        width = min(max(len(count.name) for count in found.classes), 40)
        yield [
            f"{'class':{max(width, 5)}} {'human':>9} {'auto':>9} {'predicted':>9}",
            *(
                f"{c.name:{max(width, 5)}} {c.human:9,} {c.auto:9,} {c.predicted:9,}"
                for c in found.classes
            ),
        ]
    yield [_accuracy(found)]
    if len(found.curve) > 1:
        yield [
            "labels  agrees with today" + "  accuracy" * (found.accuracy is not None),
            *(
                f"{point.labels:6,} {point.agreement:18.1%}"
                + ("" if point.accuracy is None else f" {point.accuracy:9.1%}")
                for point in found.curve
            ),
        ]
    if found.doubtful:
        yield _listing(
            "labels deserve a second look",
            [f"{d.path}: labelled {d.label}, looks like {d.suggestion}" for d in found.doubtful],
        )
    if found.lost_labels:
        lines = [f"{path}: was {label}" for path, label in found.lost_labels.items()]
        yield _listing("files have been replaced, and have lost their label", lines)
    if found.problems:
        yield _listing("files are set aside", [f"{p}: {why}" for p, why in found.problems.items()])
    if found.audit:
        yield [str(found.audit)]
    yield [found.advice]


def _accuracy(found: "Status") -> str:
    pending = f" {found.random_pending:,} random questions are unanswered." * bool(
        found.random_pending
    )
    if (measured := found.accuracy) is None:
        return f"Accuracy is not measured: answer 20 or more from `handful next --random`.{pending}"
    return (
        f"Accuracy {measured.estimate:.1%} (95% interval {measured.low:.1%} to "
        f"{measured.high:.1%}), from {measured.sample:,} images drawn at random.{pending}"
    )


def _listing(what: str, lines: list[str]) -> list[str]:
    more = [f"  and {len(lines) - _LISTED:,} more; see --json"] * (len(lines) > _LISTED)
    return [f"{len(lines):,} {what}:", *(f"  {line}" for line in lines[:_LISTED]), *more]
