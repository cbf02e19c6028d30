"""An audit as the store keeps it, and what the history says about it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from handful.learning.audit import Audit, NestedSet, Verdict
from handful.project.history import How
from handful.project.workspace import Workspace


@dataclass(frozen=True)
class Frozen:
    """The model's labels when the audit began, the most confident first."""

    images: NDArray[np.int64]
    classes: NDArray[np.int64]
    confidences: NDArray[np.float32]


@dataclass(frozen=True)
class StoredAudit:
    """A view of one moment: load it again after the history has changed."""

    space: Workspace
    id: int
    after_action: int
    method: str
    plan: Audit
    frozen: Frozen
    closed_by: int | None
    sets_passed: int | None

    @classmethod
    def save(cls, space: Workspace, after: int, method: str, plan: Audit, frozen: Frozen) -> None:
        terms = {
            "max_error": plan.max_error,
            "risk": plan.risk,
            "budget": plan.budget,
            "sets": [nested._asdict() for nested in plan.sets],
        }
        arrays = vars(frozen) | {"copies": plan.copies, "draws": plan.draws}
        space.store.write(
            "INSERT INTO audits (after_action, method, terms, frozen) VALUES (?, ?, ?, ?)",
            after,
            method,
            json.dumps(terms),
            safetensors.numpy.save(arrays),
        )

    @classmethod
    def load_all(cls, space: Workspace) -> list[Self]:
        """Oldest first. An audit whose last answer was undone is open again."""
        rows = space.store.read(
            "SELECT audits.id, after_action, method, terms, frozen, live_actions.id, sets_passed "
            "FROM audits LEFT JOIN live_actions ON live_actions.id = closed_by ORDER BY audits.id"
        )
        audits = []
        for audit_id, after, method, terms_text, blob, closed_by, passed in rows:
            terms, arrays = json.loads(terms_text), safetensors.numpy.load(blob)
            terms["sets"] = [NestedSet(**nested) for nested in terms["sets"]]
            plan = Audit(**terms, copies=arrays.pop("copies"), draws=arrays.pop("draws"))
            passed = None if closed_by is None else passed
            audits.append(
                cls(space, audit_id, after, method, plan, Frozen(**arrays), closed_by, passed)
            )
        return audits

    @cached_property
    def asked(self) -> dict[int, int]:
        """The rank of each image that has been put to a person."""
        found = self.space.store.read("SELECT image FROM audit_questions WHERE audit = ?", self.id)
        ranks = np.flatnonzero(np.isin(self.frozen.images, [image for (image,) in found]))
        return dict(zip(self.frozen.images[ranks].tolist(), ranks.tolist(), strict=True))

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        """By rank. An image that left the folder unanswered counts as skipped."""
        classes = self.space.history.classes()
        present = self.space.catalogue.first_paths(list(self.asked))
        answers: dict[int, int | None] = dict.fromkeys(self.asked.keys() - present.keys())
        for entry in self.space.history.entries(self.after_action):
            if entry.image not in self.asked or entry.how is How.ACCEPTED:
                continue
            if entry.class_id is not None:
                answers[entry.image] = classes.resolve(entry.class_id)
            elif entry.how is How.SKIPPED:
                answers.setdefault(entry.image, None)
            else:
                answers.pop(entry.image, None)
        return {
            rank: Verdict.of(classes.resolve(int(self.frozen.classes[rank])), answers[image])
            for image, rank in self.asked.items()
            if image in answers
        }

    def note_asked(self, images: list[int]) -> None:
        self.space.store.write_many(
            "INSERT OR IGNORE INTO audit_questions VALUES (?, ?)", ((self.id, i) for i in images)
        )

    def close(self, sets_passed: int) -> None:
        """Fix the outcome, so that no later change of an answer can widen it."""
        self.space.store.write(
            "UPDATE audits SET sets_passed = ?, closed_by = (SELECT max(id) FROM live_actions) "
            "WHERE id = ?",
            sets_passed,
            self.id,
        )

    @property
    def was_tried(self) -> bool:
        """Whether it has ever had an answer. Undoing that does not give its risk back."""
        return bool(
            self.space.store.read(
                "SELECT 1 FROM labels JOIN audit_questions USING (image) "
                "WHERE audit = ? AND action > ? LIMIT 1",
                self.id,
                self.after_action,
            )
        )

    @property
    def classes_were_split(self) -> bool:
        """Whether a merge that the frozen labels or the answers relied on has been undone."""
        return bool(
            self.space.store.read(
                "SELECT 1 FROM actions AS undo JOIN actions AS merge ON merge.id = undo.undoes "
                "WHERE merge.kind = 'merge' AND undo.id > ?1 AND (merge.id <= ?1 OR EXISTS ("
                "SELECT 1 FROM labels JOIN live_actions ON live_actions.id = action "
                "JOIN audit_questions USING (image) "
                "WHERE audit = ?2 AND action BETWEEN merge.id AND undo.id))",
                self.after_action,
                self.id,
            )
        )
