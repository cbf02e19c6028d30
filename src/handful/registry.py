"""Classes by name, imported only when they are asked for."""

from difflib import get_close_matches
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from handful.errors import InputError

T = TypeVar("T")


class Registry(Generic[T]):
    """Finds a class by a registered name, by an entry point in `group`, or as `module:Class`."""

    def __init__(self, kind: str, group: str, built_in: dict[str, str]) -> None:
        self._kind = kind
        self._group = group
        self._targets: dict[str, str | type[T]] = dict(built_in)

    def register(self, name: str, target: type[T]) -> None:
        self._targets[name] = target

    def names(self) -> list[str]:
        return sorted({*self._targets, *entry_points(group=self._group).names})

    def find(self, name: str) -> type[T]:
        target = self._targets.get(name) or self._outside(name)
        if not isinstance(target, str):
            return target
        try:
            found: type[T] = resolve_name(target)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"The {self._kind} {name!r} cannot be imported: {error}") from error
        return found

    def create(self, name: str, **settings: Any) -> T:
        return self.find(name)(**settings)

    def _outside(self, name: str) -> str:
        if ":" in name:
            return name
        for entry_point in entry_points(group=self._group, name=name):
            return entry_point.value
        names = self.names()
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, names, 1))
        raise InputError(f"Unknown {self._kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
