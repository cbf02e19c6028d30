"""From a TOML file and overrides to a checked protocol."""

import tomllib
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from handful.errors import InputError
from handful.experiments.protocol import Aside, Data, Method, Protocol, Pseudo, Table

Fields: TypeAlias = dict[str, Any]

BUILT_IN = Path(__file__).with_name("protocols")

_NAMED = ("model", "ask", "strategy")
_TOP = ("description", "seeds", "data", "methods")
_KNOWN: dict[str, type[Table]] = {"data": Data, "pseudo": Pseudo, "set_aside": Aside}


def built_in() -> dict[str, str]:
    """The description of each built-in protocol, by name."""
    paths = sorted(BUILT_IN.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: _read(path).get("description", "") for path in paths}


def read_protocol(
    name_or_file: str | Path, overrides: Sequence[str] = (), only: Sequence[str] = ()
) -> Protocol:
    """`overrides` are `key=value`; `only` keeps the methods with these labels or strategies."""
    path = _locate(str(name_or_file), Path())
    fields = _read(path)
    changes: Fields = {}
    for override in overrides:
        changes = _merged(changes, _parse_override(override))
    top = {key: value for key, value in _merged(fields, changes).items() if key in _TOP}
    entries = top.get("methods") or [{}]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{path.name}: give each method under a [[methods]] heading.")
    common, changes = ({k: v for k, v in x.items() if k not in _TOP} for x in (fields, changes))
    methods = [m for x in entries for m in _expanded(_merged(_merged(common, x), changes))]
    try:
        protocol = Protocol.model_validate(top | {"name": path.stem, "methods": methods})
    except ValidationError as error:
        raise InputError(f"{path.name}: {_explained(error)}") from error
    kept = {"methods": _selected(protocol.methods, only), "seeds": sorted(set(protocol.seeds))}
    return protocol.model_copy(update=kept)


def did_you_mean(word: str, choices: Sequence[str]) -> str:
    near = get_close_matches(word, choices, 1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(choices)}."


def _locate(name: str, beside: Path) -> Path:
    for path in (beside / Path(name).expanduser(), BUILT_IN / f"{name}.toml"):
        if path.is_file():
            return path.resolve()
    names = sorted(path.stem for path in BUILT_IN.glob("*.toml"))
    raise InputError(
        f"{name!r} is neither a file nor a built-in protocol. {did_you_mean(name, names)}"
    )


def _read(path: Path, children: tuple[Path, ...] = ()) -> Fields:
    if path in children:
        raise InputError(f"{path.name} extends itself. Name another protocol in extends.")
    try:
        fields = _normalised(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 TOML: {error}") from error
    data = fields.get("data")
    for key in ("source", "foreign"):
        # A file's paths are relative to the file.
        if isinstance(data, dict) and key in data and (path.parent / str(data[key])).exists():
            data[key] = str(path.parent / str(data[key]))
    if "extends" not in fields:
        return fields
    parent = _locate(str(fields.pop("extends")), path.parent)
    return _merged(_read(parent, (*children, path)), fields)


def _parse_override(override: str) -> Fields:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"An override is KEY=VALUE, such as rounds=2, not {override!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return _normalised(value)


def _normalised(fields: Fields) -> Fields:
    """Spell every bare name of a model or strategy as a table, so that tables can be merged."""

    def spelled(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [spelled(key, item) for item in value]
        if isinstance(value, dict):
            return _normalised(value)
        if value == "none":
            return None
        return {"name": value} if key in _NAMED and isinstance(value, str) else value

    return {key: spelled(key, value) for key, value in fields.items()}


def _merged(base: Fields, changes: Fields) -> Fields:
    """Tables merge key by key, except that one with another name replaces its predecessor."""
    result = dict(base)
    for key, new in changes.items():
        old = base.get(key)
        if key in _NAMED and isinstance(old, list) and isinstance(new, dict) and "name" not in new:
            result[key] = [_merged({key: each}, {key: new})[key] for each in old]
            continue
        are_tables = isinstance(old, dict) and isinstance(new, dict)
        same_kind = are_tables and new.get("name", old.get("name")) == old.get("name")  # type: ignore[union-attr]
        result[key] = _merged(old, new) if same_kind else new  # type: ignore[arg-type]
    return result


def _expanded(entry: Fields) -> Iterator[Fields]:
    """One method for each strategy where `ask` or `pseudo.strategy` is a list."""
    from handful.strategies import STRATEGIES  # it brings torch, which --list does without

    pseudo = entry.get("pseudo")
    choices = [entry.get("ask"), pseudo.get("strategy") if isinstance(pseudo, dict) else None]
    group = entry.get("label", "") if any(isinstance(each, list) for each in choices) else ""
    for pair in product(*(each if isinstance(each, list) and each else [each] for each in choices)):
        name = " + ".join(str(each.get("name")) for each in pair if isinstance(each, dict))
        label = f"{group}: {name}" if group else entry.get("label") or name or "labels only"
        method = {"group": group} | entry | {"label": label, "ask": pair[0]}
        if isinstance(pseudo, dict) and pair[1] is not None:
            method["pseudo"] = pseudo | {"strategy": pair[1]}
        if isinstance(entry.get("paper"), dict):
            for key in entry["paper"]:
                for strategy in key.split(" + "):
                    STRATEGIES.find(strategy)
            method["paper"] = entry["paper"].get(name)
        yield method


def _selected(methods: list[Method], only: Sequence[str]) -> list[Method]:
    by_label: dict[str, Method] = {}
    for method in methods:
        if by_label.setdefault(method.label, method) != method:
            raise InputError(f"Two methods are labelled {method.label!r}. Give each its own label.")
    names = {label: _names(method) for label, method in by_label.items()}
    known = sorted(set().union(*names.values()))
    for word in only:
        if word not in known:
            raise InputError(f"No method is called {word!r}. {did_you_mean(word, known)}")
    return [m for label, m in by_label.items() if not only or names[label].intersection(only)]


def _names(method: Method) -> set[str]:
    strategies = (method.ask, method.pseudo and method.pseudo.strategy)
    return {method.label, method.group, *(each.name for each in strategies if each)} - {""}


def _explained(error: ValidationError) -> str:
    """One line for each faulty key; every method repeats the faults of the common settings."""
    faults: dict[str, str] = {}
    for fault in error.errors():
        # Unions add the names of their branches to the location.
        keys = [k for k in fault["loc"] if isinstance(k, str) and "constrained-" not in k]
        keys = keys[1:] if keys[:1] == ["methods"] else keys
        key = ".".join(keys)
        if fault["type"] == "extra_forbidden":
            fields = [*_KNOWN[keys[0]].model_fields] if keys[1:] else [*Method.model_fields, *_TOP]
            faults[key] = f"Unknown key {key!r}. {did_you_mean(keys[-1], fields)}"
        elif fault["type"] == "missing":
            faults[key] = f"The key {key!r} is missing."
        elif keys:
            is_amount = any("constrained-" in str(part) for part in fault["loc"])
            wanted = "Input should be a count, or a share up to 1.0" if is_amount else fault["msg"]
            faults[key] = f"{key} = {fault['input']!r}: {wanted}."
        else:
            faults[key] = (
                f"{fault['input']['label']}: {fault['msg'].removeprefix('Value error, ')}."
            )
    return "\n".join(faults.values())
