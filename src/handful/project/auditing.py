"""Audits in a project: begun at one time, answered through the page or sheets, ended at another."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from handful.errors import InputError
from handful.learning import audit as rules
from handful.learning.audit import MAX_QUESTIONS, Audit
from handful.learning.autolabel import no_promise, percent, promise, rank_unanswered
from handful.project.coverage import Coverage, coverage
from handful.project.learning import ProjectLearner
from handful.project.stored_audit import Frozen, StoredAudit
from handful.project.workspace import Workspace

SCOPE = "The promise is about these images as a whole, not about each class or later images."


class Terms(NamedTuple):
    max_error: float = 0.05
    max_questions: int = MAX_QUESTIONS
    method: str = "auto"


@dataclass(frozen=True)
class AuditReport:
    """The latest audit, and the promise in force, which may come from an earlier one."""

    state: Literal["open", "promised", "failed"]
    message: str
    max_error: float
    answered: int
    max_questions: int
    to_ask: int = 0
    """The fewest further answers that could end it with every set passed that still can."""
    auto: int = 0
    """Files labelled automatically."""
    bound: float | None = None
    """The share of those that may be wrong. It can pass `max_error` as the set shrinks."""
    confidence: float | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Proposal:
    """An audit that has been designed but not begun."""

    plan: Audit
    frozen: Frozen
    method: str
    after_action: int
    confidence: float
    fewest: int
    """Questions, if the model is right about every one; 0 if nothing could be promised."""
    likely: int

    def __str__(self) -> str:
        bound, budget = percent(self.plan.max_error), self.plan.budget
        if not self.fewest:
            return (
                f"No audit could promise at most {bound} wrong: that takes more than {budget} "
                "questions, or more images than are left. Allow more errors or more questions."
            )
        likely = f", probably about {self.likely}," if self.likely > 1.1 * self.fewest else ""
        cost = (
            f"An audit for at most {bound} wrong takes {self.fewest} answers if the model is right "
            f"about every one{likely} and never more than {budget}."
        )
        if self.plan.risk == rules.RISK:
            return cost
        return f"{cost} Counting earlier tries, its confidence is {percent(self.confidence, int)}."


class Auditor:
    """A view of one moment: make another after the history has changed."""

    def __init__(self, space: Workspace) -> None:
        self._space = space

    def propose(self, learner: ProjectLearner, terms: Terms) -> Proposal:
        """Freeze the learner's labels and say what an audit of them would cost."""
        after_action, tries = self._space.history.revision(), _tries(self._audits)
        ranking = rank_unanswered(learner.learner, terms.method)
        images = learner.images.ids[ranking.rows]
        is_open = ~np.isin(images, list(self._space.history.labels()))  # the learner may be behind
        frozen = Frozen(
            images[is_open],
            learner.class_ids[ranking.columns[is_open]],
            ranking.confidences[is_open],
        )
        seed = [self._space.store.setting("salt"), after_action, tries]
        plan = Audit.design(
            frozen.confidences,
            learner.images.copies[ranking.rows[is_open]],
            terms.max_error,
            rules.risk_of_try(tries),
            terms.max_questions,
            np.random.default_rng(seed),
        )
        return Proposal(
            plan,
            frozen,
            terms.method,
            after_action,
            confidence=rules.confidence_after(tries + 1),
            fewest=len(plan.standing({}).questions),
            likely=plan.likely_cost(frozen.confidences),
        )

    def start(self, proposal: Proposal) -> None:
        """Begin an audit, in place of any that is open. One with no answers has cost no risk."""
        StoredAudit.save(
            self._space, proposal.after_action, proposal.method, proposal.plan, proposal.frozen
        )
        self._reload()

    def latest_terms(self) -> Terms:
        return _terms(self._audits[-1]) if self._audits else Terms()

    def settled(self, terms: Terms) -> AuditReport | None:
        """The report on the latest audit, unless it is time for a new one with these terms."""
        if not self._audits:
            return None
        latest = self._audits[-1]
        if terms == _terms(latest):
            no_new_labels = latest.closed_by == self._space.history.revision()
            stands = _is_open(latest) or isinstance(coverage(latest), Coverage)
            return self.report() if stands or (no_new_labels and not latest.sets_passed) else None
        if _is_open(latest) and latest.was_tried:
            raise InputError(
                f"An audit for at most {percent(latest.plan.max_error)} wrong is open. Finish it, "
                "or add --again to drop it for one with these terms."
            )
        return None

    def questions(self, n: int, exclude: Collection[int] = ()) -> list[int]:
        """The open audit's next images. Show them with no suggestion."""
        while self._audits and _is_open(latest := self._audits[-1]):
            wanted = latest.frozen.images[latest.plan.standing(latest.verdicts).questions].tolist()
            images = [image for image in wanted if image not in exclude][:n]
            if all(image in latest.asked for image in images):
                return images
            latest.note_asked(images)
            self._reload()  # some may be answered or gone already
        return []

    def auto_labels(self) -> Frozen | None:
        """The labels that a promise covers."""
        if (covered := self._in_force) is None:
            return None
        frozen, ranks = covered.audit.frozen, covered.ranks
        return Frozen(frozen.images[ranks], frozen.classes[ranks], frozen.confidences[ranks])

    def report(self) -> AuditReport | None:
        """None if there has never been an audit."""
        if not self._audits:
            return None
        latest, covered = self._audits[-1], self._in_force
        report = _without_promise(latest)
        if covered is None:
            return report
        unfinished_try = report.state == "open" and latest.was_tried
        confidence = rules.confidence_after(_tries(self._audits) - unfinished_try)
        images = self._space.catalogue.images()
        unanswered = images.copies[~np.isin(images.ids, list(self._space.history.labels()))].sum()
        remaining = int(unanswered) - covered.files
        sentence = promise(covered.files, covered.bound, confidence, remaining)
        if covered.audit is latest:
            report = replace(report, state="promised")
        else:
            sentence = f"{report.message}\nAn earlier audit stands: {sentence}"
        return replace(
            report,
            message="\n".join([sentence, *covered.caveats, SCOPE]),
            auto=covered.files,
            bound=covered.bound,
            confidence=confidence,
        )

    def _reload(self) -> None:
        for name in ("_audits", "_in_force"):
            vars(self).pop(name, None)

    @cached_property
    def _in_force(self) -> Coverage | None:
        promises = (coverage(audit) for audit in reversed(self._audits))
        return next((found for found in promises if isinstance(found, Coverage)), None)

    @cached_property
    def _audits(self) -> list[StoredAudit]:
        """Every audit, after closing the latest if its last answer has come."""
        audits = StoredAudit.load_all(self._space)
        if audits and audits[-1].closed_by is None:
            plan, verdicts = audits[-1].plan, audits[-1].verdicts
            standing = plan.standing(verdicts)
            if not standing.questions:
                promised = plan.promised(standing.passed, verdicts)
                audits[-1].close(plan.sets.index(promised) + 1 if promised else 0)
                return StoredAudit.load_all(self._space)
        return audits


def _without_promise(audit: StoredAudit) -> AuditReport:
    plan, answered = audit.plan, len(audit.verdicts)
    if _is_open(audit):
        to_ask = len(plan.standing(audit.verdicts).questions)
        message = (
            f"The audit is open: {answered:,} answered, and about {to_ask:,} to go if the model "
            "is right about them."
        )
        return AuditReport("open", message, plan.max_error, answered, plan.budget, to_ask)
    if isinstance(why := coverage(audit), str):
        message = f"The audit's promise no longer stands: {why}. Start another."
    else:
        message = no_promise(plan.max_error, answered)
    return AuditReport("failed", message, plan.max_error, answered, plan.budget)


def _terms(audit: StoredAudit) -> Terms:
    return Terms(audit.plan.max_error, audit.plan.budget, audit.method)


def _is_open(audit: StoredAudit) -> bool:
    return audit.closed_by is None and not audit.classes_were_split


def _tries(audits: list[StoredAudit]) -> int:
    return sum(audit.was_tried for audit in audits)
