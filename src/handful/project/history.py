"""What people have said, as a list of actions that is only ever appended to."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from handful.errors import InputError
from handful.labels import SKIP
from handful.project.classes import Classes, clean_name
from handful.project.store import Store


class How(StrEnum):
    """How an answer was given."""

    HUMAN = "human"
    ACCEPTED = "accepted"
    """The person took the model's suggestion. That never counts in an audit or an accuracy."""
    SKIPPED = "skipped"
    CLEARED = "cleared"
    """The image is unlabelled again."""


class Answer(NamedTuple):
    image: int
    label: str | None
    """A class's name or JUNK; None when skipped or cleared."""
    how: How = How.HUMAN

    @classmethod
    def of(cls, image: int, label: str | None) -> "Answer":
        """A person's own answer, which may be SKIP, or None to take a label back."""
        if label is None:
            return cls(image, None, How.CLEARED)
        name = clean_name(label)
        return cls(image, None, How.SKIPPED) if name == SKIP else cls(image, name)


class Entry(NamedTuple):
    """A stored answer."""

    image: int
    class_id: int | None
    how: How
    action: int


class Action(NamedTuple):
    id: int
    kind: str
    who: str
    at: str


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    def revision(self) -> int:
        """A number that rises with every action."""
        [(latest,)] = self._store.read("SELECT coalesce(max(id), 0) FROM actions")
        return int(latest)

    def people(self) -> set[str]:
        return {who for (who,) in self._store.read("SELECT DISTINCT who FROM actions")}

    def classes(self) -> Classes:
        return Classes.load(self._store)

    def entries(self, after: int = 0) -> list[Entry]:
        """The answers not undone, oldest first, each with the class as it was given."""
        rows = self._store.read(
            "SELECT image, class, source, action FROM labels "
            "JOIN live_actions ON live_actions.id = action WHERE action > ? ORDER BY labels.id",
            after,
        )
        return [Entry(image, class_id, How(how), action) for image, class_id, how, action in rows]

    def confirmed(self) -> set[int]:
        """The images whose label a person has looked at again in the page, and let stand.

        Only the page's actions have a token. A script that runs twice has confirmed nothing.
        """
        in_page = {i for (i,) in self._store.read("SELECT id FROM actions WHERE token IS NOT NULL")}
        entries, classes = self.entries(), self.classes()
        said: dict[int, int | None] = {}
        confirmed = set()
        for image, given, how, action in entries:
            if how is How.SKIPPED:
                continue
            class_id = None if given is None else classes.resolve(given)
            if said.get(image) != class_id:
                confirmed.discard(image)
            elif how is How.HUMAN and action in in_page:
                confirmed.add(image)
            said[image] = class_id
        return confirmed

    def current(self) -> dict[int, Entry]:
        """Each labelled or skipped image's latest answer, with merges applied.

        The images stand in the order in which they were first answered. Skipping an image that
        has a label leaves the label.
        """
        latest: dict[int, Entry] = {}
        entries = self.entries()
        classes = self.classes()
        for entry in entries:
            if entry.class_id is not None:
                latest[entry.image] = entry._replace(class_id=classes.resolve(entry.class_id))
            elif entry.how is How.CLEARED:
                latest.pop(entry.image, None)
            else:
                latest.setdefault(entry.image, entry)
        return latest

    def labels(self) -> dict[int, int]:
        """Each labelled image's class id."""
        return {e.image: e.class_id for e in self.current().values() if e.class_id is not None}

    def record(
        self, answers: Iterable[Answer], who: str, kind: str = "label", token: str | None = None
    ) -> int:
        """Store answers as one action, making any new classes, and return the action's id.

        An action that repeats an earlier `token` is not stored again.
        """
        answers = list(answers)
        with self._store.transaction():
            for (earlier,) in self._store.read("SELECT id FROM actions WHERE token = ?", token):
                return int(earlier)
            with self._action(kind, who, token=token) as action:
                ids = self._class_ids((a.label for a in answers if a.label is not None), action)
                self._store.write_many(
                    "INSERT INTO labels (action, image, class, source) VALUES (?, ?, ?, ?)",
                    ((action, a.image, a.label and ids[a.label], a.how.value) for a in answers),
                )
        return action

    def add_classes(self, names: Iterable[str], who: str) -> None:
        with self._store.transaction():
            known = self.classes().ids
            if new := [name for name in names if clean_name(name) not in known]:
                with self._action("add classes", who) as action:
                    self._class_ids(new, action)

    def rename_class(self, old: str, new: str, who: str) -> None:
        with self._action("rename", who) as action:
            classes, name = self.classes(), clean_name(new)
            class_id = classes.id_of(old)
            if classes.ids.get(name) != class_id:
                _check_free(name, classes.ids)
            self._store.write(
                "INSERT INTO class_changes VALUES (?, ?, ?, NULL)", action, class_id, name
            )

    def merge_classes(self, name: str, into: str, who: str) -> None:
        with self._action("merge", who) as action:
            classes = self.classes()
            absorbed, kept = classes.id_of(name), classes.id_of(into)
            if absorbed == kept:
                raise InputError(f"The class {name!r} cannot be merged into itself.")
            self._store.write(
                "INSERT INTO class_changes VALUES (?, ?, NULL, ?)", action, absorbed, kept
            )

    def last_action(self, who: str) -> Action | None:
        """What `undo` would reverse for this person."""
        found = self._store.read(
            "SELECT id, kind, who, at FROM live_actions WHERE who = ? ORDER BY id DESC LIMIT 1", who
        )
        return Action(*found[0]) if found else None

    def undo(self, who: str, token: str | None = None) -> Action | None:
        """Reverse a person's last action, and return it. A repeated `token` does nothing."""
        with self._store.transaction():
            undone = self.last_action(who)
            if undone is None or self._store.read("SELECT 1 FROM actions WHERE token = ?", token):
                return None
            with self._action("undo", who, undoes=undone.id, token=token):
                for name, count in Counter(self.classes().names.values()).items():
                    if count > 1:
                        raise InputError(
                            f"Undoing this {undone.kind} would give two classes the name "
                            f"{name!r}. Rename the newer one first."
                        )
        return undone

    @contextmanager
    def _action(
        self, kind: str, who: str, undoes: int | None = None, token: str | None = None
    ) -> Iterator[int]:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        with self._store.transaction():
            yield self._store.write(
                "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?)", kind, who, now, undoes, token
            )

    def _class_ids(self, names: Iterable[str], action: int) -> dict[str, int]:
        """The id for each name as it was given; `action` makes the classes that are new."""
        ids = dict(self.classes().ids)
        cleaned = {name: clean_name(name) for name in dict.fromkeys(names)}
        for name in cleaned.values():
            if name not in ids:
                _check_free(name, ids)
                ids[name] = self._store.write(
                    "INSERT INTO classes VALUES (NULL, ?, ?)", action, name
                )
        return {given: ids[name] for given, name in cleaned.items()}


def _check_free(name: str, taken: Container[str]) -> None:
    if name == SKIP:
        raise InputError(f"{SKIP} means no answer, so a class cannot have that name.")
    if name in taken:
        raise InputError(f"There is already a class {name!r}. Merge the two instead.")
