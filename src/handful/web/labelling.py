"""Routes that hand out images and take in answers. Each replies once its change is on disk."""

from collections.abc import Iterable

from fastapi import APIRouter

from handful.errors import InputError
from handful.project.classes import JUNK_ID, clean_name
from handful.project.history import Answer
from handful.project.session import Session
from handful.web import messages, replies
from handful.web.replies import Json


def routes(session: Session) -> APIRouter:
    router = APIRouter()

    def saved(change: messages.Change, images: Iterable[int] = ()) -> Json:
        return replies.answers(session, images) | {"state": replies.state(session, change)}

    def current_name(class_id: int | None) -> str | None:
        classes = session.standing().classes
        return None if class_id is None else classes.names.get(classes.resolve(class_id))

    def required_name(class_id: int) -> str:
        if class_id == JUNK_ID or (name := current_name(class_id)) is None:
            raise InputError("That class is gone: whoever made it has undone that.")
        return name

    def label_of(given: messages.GivenAnswer) -> str | None:
        return None if given.name is None else current_name(given.class_id) or given.name

    @router.post("/deal")
    def deal(hand: messages.Hand) -> Json:
        session.refitter.page_size = hand.size
        since = session.standing().revision  # an answer that overtakes the deal still counts
        kept, dealt, more = session.deal(hand.seat, hand.who, hand.task, hand.keep, hand.n)
        images = [*hand.keep, *hand.recall, *(card.id for card in dealt)]
        return replies.answers(session, images) | {
            "kept": [card._asdict() for card in kept],
            "dealt": [card._asdict() for card in dealt],
            "more": more,
            "since": since,
        }

    @router.post("/answers")
    def answer(change: messages.Answers) -> Json:
        given = [Answer(a.image, label_of(a), a.how) for a in change.answers]
        session.record(given, change.who, change.token)
        return saved(change, [a.image for a in given])

    @router.post("/undo")
    def undo(change: messages.Change) -> Json:
        undone = session.undo(change.who, change.token)
        if undone is None:
            return saved(change)
        action, images = undone
        shown = images[: messages.MOST_IMAGES]  # an import may have answered any number
        details = {"kind": action.kind, "images": shown, "total": len(images)}
        return saved(change, shown) | {"undone": details}

    # These three need no token: sent a second time, each finds its work done.

    @router.post("/classes/add")
    def add_classes(change: messages.NewClasses) -> Json:
        session.project.space.history.add_classes(change.names, change.who)
        return saved(change)

    @router.post("/classes/rename")
    def rename_class(change: messages.Renaming) -> Json:
        if (old := required_name(change.class_id)) != clean_name(change.name):
            session.project.space.history.rename_class(old, change.name, change.who)
        return saved(change)

    @router.post("/classes/merge")
    def merge_classes(change: messages.Merger) -> Json:
        if (name := required_name(change.class_id)) != (into := required_name(change.into)):
            session.project.space.history.merge_classes(name, into, change.who)
        return saved(change)

    return router
