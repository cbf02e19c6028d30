"""A project's classes. Ids are permanent; names can change, and classes can merge."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from handful.errors import InputError
from handful.labels import JUNK
from handful.project.store import Store

JUNK_ID = 0
MAX_NAME_LENGTH = 200


def clean_name(name: str) -> str:
    """The name as it is stored: composed, and with no space around it."""
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not cleaned:
        raise InputError("A class needs a name.")
    if len(cleaned) > MAX_NAME_LENGTH:
        raise InputError(
            f"The class {cleaned[:30]!r}... is over {MAX_NAME_LENGTH} characters long."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in cleaned):
        raise InputError(f"The class {cleaned!r} holds a line break or another control character.")
    return cleaned


@dataclass(frozen=True)
class Classes:
    """The classes at one moment."""

    names: dict[int, str]
    """The classes in use, oldest first, without junk."""
    _every_name: dict[int, str]
    _merged_into: dict[int, int]

    @classmethod
    def load(cls, store: Store) -> Self:
        every_name = dict(store.read("SELECT id, name FROM classes ORDER BY id"))
        changes = store.read(
            "SELECT class, name, merged_into FROM class_changes "
            "JOIN live_actions ON live_actions.id = action ORDER BY action"
        )
        every_name |= {class_id: name for class_id, name, _ in changes if name is not None}
        merged_into = {class_id: into for class_id, _, into in changes if into is not None}
        # Undoing the action that made a class removes it, unless another action has used it.
        used = store.read(
            "WITH uses(class, action) AS (SELECT id, action FROM classes "
            "UNION ALL SELECT class, action FROM labels "
            "UNION ALL SELECT coalesce(merged_into, class), action FROM class_changes) "
            "SELECT DISTINCT class FROM uses JOIN live_actions ON live_actions.id = action"
        )
        in_use = {class_id for (class_id,) in used} - merged_into.keys() - {JUNK_ID}
        names = {class_id: name for class_id, name in every_name.items() if class_id in in_use}
        return cls(names, every_name, merged_into)

    @cached_property
    def ids(self) -> dict[str, int]:
        """By name, junk included."""
        return {name: class_id for class_id, name in self.names.items()} | {JUNK: JUNK_ID}

    @property
    def merged(self) -> dict[int, int]:
        """For each class that has been merged away, the class that it is now part of."""
        return {class_id: self.resolve(class_id) for class_id in self._merged_into}

    def resolve(self, class_id: int) -> int:
        """The class that this one is now part of."""
        while class_id in self._merged_into:
            class_id = self._merged_into[class_id]
        return class_id

    def name(self, class_id: int) -> str:
        """Today's name for any class that ever was."""
        return JUNK if class_id == JUNK_ID else self._every_name[self.resolve(class_id)]

    def id_of(self, name: str) -> int:
        """The id of a class in use."""
        class_id = self.ids.get(clean_name(name))
        if class_id is None or class_id == JUNK_ID:
            known = ", ".join(self.names.values()) or "none yet"
            raise InputError(f"There is no class {name!r}. The classes are: {known}.")
        return class_id
