"""What a finished audit still promises, given everything that has happened since."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handful.learning.audit import NestedSet
from handful.project.stored_audit import StoredAudit


@dataclass(frozen=True)
class Coverage:
    audit: StoredAudit
    ranks: NDArray[np.int64]
    """The frozen labels that are `auto` now."""
    files: int
    bound: float
    """The share of those files that may be wrong."""
    caveats: list[str]


def coverage(audit: StoredAudit) -> Coverage | str | None:
    """What an audit covers, or why its promise is void, or None if it never made one."""
    if not audit.sets_passed:
        return None
    if audit.classes_were_split:
        return "a merge of classes that it relied on has been undone"
    passed = min(audit.plan.standing(audit.verdicts).passed, audit.sets_passed)
    if passed == 0:
        return "some of its answers have been changed or taken back"
    found = _what_is_left(audit, audit.plan.sets[passed - 1])
    if isinstance(found, Coverage) and passed < audit.sets_passed:
        found.caveats.append("It covers less than it did: some audit answers have been changed.")
    return found


def _what_is_left(audit: StoredAudit, nested: NestedSet) -> Coverage | str:
    """The audit bounded the number of errors, which holds for whatever part of the set stays."""
    space, frozen = audit.space, audit.frozen
    images, copies = frozen.images[: nested.images], audit.plan.copies[: nested.images]
    labels, classes = space.history.labels(), space.history.classes()

    answered = np.isin(images, list(labels))
    errors_found = sum(
        int(copies[rank])
        for rank in np.flatnonzero(answered)
        if labels[int(images[rank])] != classes.resolve(int(frozen.classes[rank]))
    )
    if errors_found > nested.allowed:
        return "people have corrected more of its labels than it allowed for"

    present = space.catalogue.images()
    places = np.searchsorted(present.ids, images).clip(max=len(present.ids) - 1)
    copies_now = np.where(present.ids[places] == images, present.copies[places], 0)
    # The promise counts files, so further copies of an image would stretch it.
    multiplied = ~answered & (copies_now > copies)
    stays = ~answered & ~multiplied & (copies_now > 0)
    stays[[rank for rank in audit.verdicts if rank < nested.images]] = False
    files = int(copies_now[stays].sum())
    if files == 0:
        return "none of its images is left as it was"

    bound = min(max((nested.allowed - errors_found) / files, audit.plan.max_error), 1)
    caveats = []
    if bound > audit.plan.max_error + 1e-9:
        caveats.append(
            "The bound has risen, because images have been labelled or removed since and any "
            "errors are among the fewer that stay."
        )
    if multiplied.any():
        caveats.append(f"{multiplied.sum():,} images have gained copies and are no longer covered.")
    newer = space.store.read("SELECT id FROM classes WHERE action > ?", audit.closed_by)
    if names := [classes.names[class_id] for (class_id,) in newer if class_id in classes.names]:
        caveats.append(f"It knows nothing of the classes added since: {', '.join(names)}.")
    return Coverage(audit, np.flatnonzero(stays), files, bound, caveats)
