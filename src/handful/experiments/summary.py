"""Means over seeds, with their intervals."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import stats

from handful.experiments.protocol import Method
from handful.experiments.records import Record
from handful.experiments.runner import Results
from handful.learning.loop import best_round

Measure: TypeAlias = Callable[[list[Record]], float | None]


class Estimate(NamedTuple):
    mean: float
    interval: float | None
    """Half the width of Student's 95% interval; None from one seed."""

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.interval is None else f" ± {self.interval:.2f}")


class Table(NamedTuple):
    columns: list[str]
    rows: dict[str, list[Estimate | None]]
    """By method."""

    def as_text(self) -> str:
        """In Markdown, aligned so that it reads in a terminal too."""
        lines = [["method", *self.columns]]
        lines += [[label, *(str(x or "") for x in row)] for label, row in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def estimate(values: Iterable[float | None], scale: float = 1) -> Estimate | None:
    known = scale * np.array([value for value in values if value is not None], dtype=float)
    if len(known) < 2:
        return Estimate(float(known[0]), None) if len(known) else None
    return Estimate(
        float(known.mean()), float(stats.t.ppf(0.975, len(known) - 1) * stats.sem(known))
    )


def seeds_of(results: Results, method: Method) -> list[list[Record]]:
    return [run.records for run in results.runs if run.method == method]


def junk_share(record: Record) -> float | None:
    return record.junk_questions / record.questions if record.questions else None


def scores(results: Results) -> Table:
    """Each method's figures, in percent. Columns that say nothing about a protocol are left out."""
    protocol = results.protocol
    n_classes = len(results.dataset.source.classes)
    lacks_classes = any(run.records[0].classes_found < n_classes for run in results.runs)
    stops_early = any(method.target_accuracy for method in protocol.methods)
    measures: dict[str, tuple[Measure, float]] = {
        "start": (lambda run: run[0].accuracy, 100),
        "last round": (lambda run: run[-1].accuracy, 100),
        "best on validation": (_best_on_validation, 100),
        "test maximum": (lambda run: max(x.accuracy or 0 for x in run), 100),
        "distilled": (lambda run: run[-1].distilled_accuracy, 100),
        "pseudo-labels right": (lambda run: run[-1].pseudo_label_accuracy, 100),
        "questions on junk": (
            lambda run: junk_share(run[-1]) if protocol.data.foreign else None,
            100,
        ),
        "classes found": (lambda run: run[-1].classes_found if lacks_classes else None, 1),
        "labels used": (lambda run: run[-1].labels if stops_early else None, 1),
    }
    columns = {
        name: [estimate(map(measure, seeds_of(results, m)), scale) for m in protocol.methods]
        for name, (measure, scale) in measures.items()
    }
    columns["paper's start"] = [estimate([method.paper_start]) for method in protocol.methods]
    columns["paper"] = [estimate([method.paper]) for method in protocol.methods]
    return _table(columns, protocol.methods)


def timings(results: Results) -> Table:
    """Seconds for each stage, on average over the rounds that have it."""

    def mean_seconds(run: list[Record], stage: str) -> float | None:
        times = [record.turn.seconds[stage] for record in run if stage in record.turn.seconds]
        return sum(times) / len(times) if times else None

    methods = results.protocol.methods
    columns = {
        stage: [estimate(mean_seconds(run, stage) for run in seeds_of(results, m)) for m in methods]
        for stage in stages(results)
    }
    return _table(columns, methods)


def stages(results: Results) -> list[str]:
    return sorted({stage for run in results.runs for x in run.records for stage in x.turn.seconds})


def _best_on_validation(run: list[Record]) -> float | None:
    best = run[best_round([record.turn.validation_accuracy for record in run])]
    return None if best.turn.validation_accuracy is None else best.accuracy


def _table(columns: dict[str, list[Estimate | None]], methods: list[Method]) -> Table:
    filled = {name: column for name, column in columns.items() if any(column)}
    rows = {m.label: [column[i] for column in filled.values()] for i, m in enumerate(methods)}
    return Table(list(filled), rows)
