"""The labels that a learner holds, and the checks on those that it is given."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from handful.errors import InputError
from handful.labels import JUNK, Label
from handful.models import Examples
from handful.models.base import Validation


def as_list(values: Any) -> list[Any]:
    """The items of an array, a tensor or any iterable; a lone number or string is one item."""
    if isinstance(values, Mapping):
        raise InputError("Give a list or an array in the order of the ids, not a mapping.")
    if hasattr(values, "tolist"):
        values = values.tolist()
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def check_batch_size(n: Any) -> None:
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 0:
        raise InputError(f"The number of questions must be a whole number from 0, not {n!r}.")


def as_rows(ids: Any, n_rows: int) -> list[int]:
    rows = [as_list(row)[0] if isinstance(row, torch.Tensor) else row for row in as_list(ids)]
    for row in rows:
        if isinstance(row, bool) or not isinstance(row, int | np.integer):
            raise InputError(f"Ids are whole row numbers, but one is {row!r}.")
        if not 0 <= row < n_rows:
            raise InputError(f"There is no row {row}: the pool has {n_rows:,} rows.")
    return [int(row) for row in rows]


def is_blank(value: Any) -> bool:
    """None, an empty string, or what pandas and numpy put in their place."""
    return (
        value is None
        or (str(value) in ("nan", "<NA>") and not isinstance(value, str))
        or value == ""
    )


def as_label(value: Any) -> Label:
    if isinstance(value, np.generic | torch.Tensor) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str) and value:
        return JUNK if value == JUNK else str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    raise InputError(f"A label is a non-empty str, an int or handful.JUNK, not {value!r}.")


def paired(ids: Any, labels: Any, n_rows: int) -> dict[int, Label]:
    rows, values = as_rows(ids, n_rows), [as_label(value) for value in as_list(labels)]
    if len(rows) != len(values):
        raise InputError(f"There are {len(rows)} ids but {len(values)} labels.")
    pairs: dict[int, Label] = {}
    for row, value in zip(rows, values, strict=True):
        if pairs.setdefault(row, value) != value:
            raise InputError(f"Row {row} is given two labels: {pairs[row]!r} and {value!r}.")
    return pairs


def ordered_classes(labels: Iterable[Label]) -> list[Label]:
    """The distinct labels, sorted, with junk last."""
    distinct = set(labels)
    real = distinct - {JUNK}
    if len({type(label) for label in real}) > 1:
        raise InputError("Labels must be all str or all int; handful.JUNK goes with either.")
    return sorted(real) + [JUNK] * (JUNK in distinct)


def label_array(labels: list[Label]) -> NDArray[Any]:
    """Integers as integers; anything else as objects, so that numpy turns no label into text."""
    return np.array(labels, dtype=int if all(isinstance(x, int) for x in labels) else object)


def encode(labels: Iterable[Label], classes: list[Label], device: torch.device) -> torch.Tensor:
    """Each label's place in `classes`, or -1."""
    place = {label: index for index, label in enumerate(classes)}
    return torch.tensor([place.get(x, -1) for x in labels], dtype=torch.long, device=device)


def make_examples(
    answers: dict[int, Label],
    pseudo_labels: dict[int, Label],
    device: torch.device,
    validation: Validation | None = None,
) -> Examples:
    """Rows are sorted, so that the order in which answers came changes nothing."""
    labels = dict(sorted((pseudo_labels | answers).items()))
    classes = ordered_classes(labels.values())
    return Examples(
        rows=torch.tensor(list(labels), dtype=torch.long, device=device),
        targets=encode(labels.values(), classes, device),
        n_classes=len(classes),
        pseudo=torch.tensor([row not in answers for row in labels], device=device).bool(),
        has_junk=JUNK in classes,
        validation=validation,
    )
