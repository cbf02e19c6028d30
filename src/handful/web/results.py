"""Routes for what comes of the labels: the browser, progress, the audit and exports."""

from dataclasses import asdict
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter

from handful.errors import InputError
from handful.project.auditing import Auditor
from handful.project.browsing import browse
from handful.project.session import Session
from handful.web import messages, replies
from handful.web.replies import Json
from handful.web.wording import for_the_page

_MOST_FOUND = 20_000
_MOST_PROBLEMS = 200
_DOWNLOADS = {"csv": "labels.csv", "label-studio": "label-studio.json"}


def routes(session: Session) -> APIRouter:
    router = APIRouter()
    project = session.project

    @router.post("/browse")
    def search(search: messages.Search) -> Json:
        learner = session.refitter.caught_up().learner
        standing = session.standing()
        return browse(project.space, standing, learner, search.filter, _MOST_FOUND)._asdict()

    @router.post("/cards")
    def cards(wanted: messages.Images) -> Json:
        found = [card._asdict() for card in session.cards(wanted.images)]
        return replies.answers(session, wanted.images) | {"cards": found}

    @router.post("/status")
    def status() -> Json:
        found, scanned = session.status(), session.scan.report
        lost = scanned.lost_labels if scanned else {}
        problems = {
            path: f"it has been replaced, so it no longer has the label {label!r}"
            for path, label in lost.items()
        } | found.problems
        return asdict(found) | {
            "doubtful": len(found.doubtful),
            "problems": list(islice(problems.items(), _MOST_PROBLEMS)),
            "problem_count": len(problems),
        }

    @router.post("/audit")
    def audit() -> Json:
        report = Auditor(project.space).report()
        return {"report": report and asdict(report) | {"message": for_the_page(report.message)}}

    @router.post("/audit/cost")
    def audit_cost(terms: messages.AuditTerms) -> Json:
        proposal = session.propose_audit(terms.max_error)
        return {"text": for_the_page(str(proposal)), "possible": proposal.fewest > 0}

    @router.post("/audit/start")
    def start_audit(terms: messages.AuditTerms) -> None:
        proposal = session.propose_audit(terms.max_error)
        if not proposal.fewest:
            raise InputError(str(proposal))
        Auditor(project.space).start(proposal)

    @router.post("/export")
    def export(wanted: messages.Export) -> Json:
        """The page names no path: a file is downloaded, and a folder is always a new one."""
        name = _DOWNLOADS.get(wanted.format)
        with TemporaryDirectory() as scratch:
            stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
            out = Path(scratch, name) if name else Path.cwd() / f"handful-{wanted.format}-{stamp}"
            report = project.export(out, wanted.format, include_predicted=wanted.include_predicted)
            result = (
                {"name": name, "text": out.read_bytes().decode()} if name else {"path": str(out)}
            )
        return result | {"counts": report.counts, "notes": list(map(for_the_page, report.notes))}

    return router
