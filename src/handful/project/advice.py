"""Whether more labels will help, in plain words."""

from collections.abc import Mapping, Sequence

from handful.labels import JUNK
from handful.learning.evaluation import CurvePoint
from handful.project.auditing import AuditReport

_LABELS_TO_KNOW_A_CLASS = 3
_LEVELLED_OFF = 0.97
"""Agreement with the model of half the labels, above which doubling them again gains little."""


def advise(
    labels_by_class: Mapping[str, int],
    unlabelled: int,
    curve: Sequence[CurvePoint],
    audit: AuditReport | None,
) -> str:
    if unlabelled == 0:
        return "A person has labelled every image. Look over any doubtful labels, then export."
    if not curve:
        return "Label some images of at least two classes, and the model will take it from there."
    if audit and audit.state == "open":
        return "Answer the audit's questions next."
    if audit and audit.state == "promised":
        rest = " The rest have the model's guess until someone labels them."
        return "You can export now." + rest * (unlabelled > audit.auto)
    few = [name for name, n in labels_by_class.items() if n < _LABELS_TO_KNOW_A_CLASS]
    if few := [name for name in few if name != JUNK]:
        names = ", ".join(few[:5]) + f" and {len(few) - 5} more" * (len(few) > 5)
        return f"More labels will help: there are under {_LABELS_TO_KNOW_A_CLASS} of {names}."
    half = [point for point in curve if 2 * point.labels <= curve[-1].labels + 1]
    if not half:
        return "Label a few more rounds, to show whether the model is still improving."
    changed = (
        f"going from {half[-1].labels:,} labels to {curve[-1].labels:,} changed "
        f"{1 - half[-1].agreement:.1%} of the model's guesses"
    )
    if half[-1].agreement < _LEVELLED_OFF:
        return f"More labels should help: {changed}."
    return f"More labels will help little: {changed}. This is a good time for an audit."
