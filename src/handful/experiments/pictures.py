"""The report's plots and contact sheets, as data URLs."""

import base64
import io
from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from handful.experiments.protocol import Method
from handful.experiments.records import Record
from handful.experiments.runner import Results
from handful.experiments.summary import estimate, junk_share, seeds_of
from handful.features.image_pool import ImagePool
from handful.labels import JUNK, Label

_SHEET_IMAGES = 16
_THUMBNAIL = 64
_MARKERS = "os^Dv"


class Curve(NamedTuple):
    title: str
    measure: Callable[[Record], float | None]
    scale: float = 100


class Thumbnail(NamedTuple):
    url: str
    label: str
    truth: str | None
    """The true class, where the label given differs from it."""


def plots(results: Results, methods: list[Method]) -> dict[str, str]:
    """By title, the plots that have something to show for `methods`."""
    curves = [
        Curve("Test accuracy (%)", lambda record: record.accuracy),
        Curve("Agreement with the batch chosen next (%)", lambda record: record.agreement),
        Curve("Pseudo-labels that are right (%)", lambda record: record.pseudo_label_accuracy),
    ]
    if results.protocol.data.foreign:
        curves.append(Curve("Questions spent on junk (%)", junk_share))
    if len({record.classes_found for run in results.runs for record in run.records}) > 1:
        curves.append(Curve("Classes found", lambda record: record.classes_found, 1))
    # Labels are users' text, never formulas.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        drawn = {curve.title: _plot(results, methods, curve) for curve in curves}
    return {title: url for title, url in drawn.items() if url}


def contact_sheet(results: Results, method: Method) -> list[Thumbnail]:
    """An even spread of the first batch that a model chose, from the first seed."""
    source, truth = results.dataset.source, results.dataset.truth
    records = [x for x in seeds_of(results, method)[0] if x.labels]
    choice = next((x.turn.choice for x in records), None)
    if source.pool.inputs.ndim == 2 or choice is None:
        return []

    def name(label: Label | None) -> str:
        return (
            "no answer" if label is None else JUNK if label == JUNK else source.classes[int(label)]
        )

    rows, labels = choice.asked + choice.adopted, choice.answers + choice.pseudo_labels
    places = np.linspace(0, len(rows) - 1, min(_SHEET_IMAGES, len(rows))).round().astype(int)
    images = ImagePool(source.pool.inputs[np.array(rows)[places]], _THUMBNAIL, "cpu")
    sheet = []
    for place, pixels in zip(places, images.pixels(images.rows).numpy(), strict=True):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=90)
        label, right = labels[place], truth[rows[place]]
        wrong = name(right) if right not in (label, None) else None
        sheet.append(Thumbnail(_data_url(file, "image/jpeg"), name(label), wrong))
    return sheet


def _plot(results: Results, methods: list[Method], curve: Curve) -> str | None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    lines, labels = [], []
    for index, method in enumerate(methods):
        points = []
        # Seeds may stop in different rounds.
        for same_round in zip_longest(*seeds_of(results, method)):
            records = [record for record in same_round if record]
            if value := estimate(map(curve.measure, records), curve.scale):
                added = np.mean([record.questions + record.pseudo_labels for record in records])
                points.append((added, value.mean, value.interval or 0))
        if points:
            x, y, interval = np.array(points).T
            marker = _MARKERS[index // 10 % len(_MARKERS)]
            lines += axes.plot(x, y, color=f"C{index}", marker=marker, markersize=3.5)
            labels.append(method.label.removeprefix(f"{method.group}: "))
            # Each method's bars stand a little aside, so that they do not hide one another.
            aside = (index - (len(methods) - 1) / 2) * 0.004 * np.ptp(x)
            axes.vlines(x + aside, y - interval, y + interval, color=f"C{index}", alpha=0.4, lw=1)
    if not lines:
        return None
    axes.set(title=curve.title, xlabel="Images added")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines, labels, loc="outside right upper", frameon=False, fontsize=8)
    file = io.BytesIO()
    figure.savefig(file, format="svg")
    return _data_url(file, "image/svg+xml")


def _data_url(file: io.BytesIO, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"
