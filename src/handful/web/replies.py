"""What several routes send back."""

from collections.abc import Iterable
from typing import Any

from handful.project.session import Session
from handful.web.messages import Visit

Json = dict[str, Any]


def state(session: Session, visit: Visit) -> Json:
    """The summary that every page keeps up with."""
    project, scan, fit = session.project, session.scan, session.refitter.fit
    step, model_error = session.step, session.loader.error or session.refitter.error
    summary: Json = {
        "folder": project.folder.resolve().name.encode(errors="replace").decode(),
        "holds": session.seats.renew(visit.seat, visit.who, keep=visit.asking),
        "others": session.seats.people(besides=visit.seat),
        "scan": step and step._asdict(),
        "scan_error": scan.error and str(scan.error),
        "model_error": model_error and str(model_error),
        "fit": fit.number if fit else 0,
    }
    if not project.exists:
        return summary
    standing = session.standing()
    return summary | {
        "project": session.identity,
        "revision": standing.revision,
        "classes": [
            {"id": class_id, "name": name, "count": standing.counts[class_id]}
            for class_id, name in standing.classes.names.items()
        ],
        "fitting": session.refitter.is_behind,
        "merged": standing.classes.merged,
        "images": len(fit.learner.images.ids) if fit else 0,
        "labelled": len(standing.labels),
    }


def answers(session: Session, images: Iterable[int]) -> Json:
    """What stands in the history for these images."""
    standing = session.standing()

    def answer(image: int) -> Json:
        entry = standing.current.get(image)
        said = entry._asdict() if entry else {"image": image}
        return said | {"skipped_by": standing.skips.get(image, 0)}

    return {"revision": standing.revision, "answers": list(map(answer, images))}
