"""From a protocol's names and settings to a learner and its plan."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from handful.errors import InputError
from handful.experiments.protocol import Aside, Method, Named, Pseudo, count
from handful.experiments.reading import did_you_mean
from handful.learning.loop import Plan
from handful.learning.oracles import Oracle
from handful.learning.pseudo import PseudoLabelling, SetAside
from handful.models import MODELS, Model
from handful.models.network_model import NetworkModel
from handful.models.networks import check_network
from handful.models.student import Student
from handful.strategies import STRATEGIES, Strategy

T = TypeVar("T")


def make_strategy(method: Method) -> Strategy:
    """The learner's strategy. Where nothing is asked, it only brings the default model."""
    named = method.ask or (method.pseudo and method.pseudo.strategy) or Named(name="random")
    if method.ask is None and method.model is not None:
        named = Named(name="random")
    return _strategy(named)


def make_model(named: Named | None) -> Model[Any] | None:
    return None if named is None else _build(MODELS.find(named.name), named.settings, named.name)


def make_student(settings: dict[str, Any]) -> Student:
    return _build(Student, settings, "distil")


def make_plan(method: Method, oracle: Oracle, held_out: Sequence[int], pool_size: int) -> Plan:
    return Plan(
        oracle=oracle if method.ask else None,
        questions=count(method.batch or 0, pool_size),
        pseudo=_pseudo_labelling(method.pseudo) if method.pseudo else None,
        pseudo_labels=count(method.pseudo.batch, pool_size) if method.pseudo else 0,
        set_aside=_set_aside(method.set_aside) if method.set_aside else None,
        held_out=held_out,
        rounds=method.rounds,
        budget=count(method.budget, pool_size)
        if method.ask and method.budget is not None
        else None,
        target_accuracy=method.target_accuracy,
    )


def check_method(method: Method, on_images: bool) -> None:
    """Name a wrong strategy, model, setting or network, with no need of the data."""
    make_plan(method, list, (), pool_size=1)
    strategy = make_strategy(method)
    if model := make_model(method.model):
        strategy.check(model)
    for part in (method, method.pseudo, method.set_aside):
        _check_networks(part and make_model(part.model), on_images)
    if method.distil is not None:
        _check_networks(make_student(method.distil), on_images=True)


def _check_networks(model: object, on_images: bool) -> None:
    if isinstance(model, NetworkModel):
        check_network(model.network_name(on_images), on_images)
    elif dataclasses.is_dataclass(model):
        for field in dataclasses.fields(model):
            _check_networks(getattr(model, field.name, None), on_images)


def _pseudo_labelling(pseudo: Pseudo) -> PseudoLabelling:
    settings = pseudo.model_dump(exclude={"strategy", "model", "batch"})
    return PseudoLabelling(_strategy(pseudo.strategy), model=make_model(pseudo.model), **settings)


def _set_aside(aside: Aside) -> SetAside:
    return SetAside(aside.threshold, aside.at_most, make_model(aside.model))


def _strategy(named: Named) -> Strategy:
    return _build(STRATEGIES.find(named.name), named.settings, named.name)


def _build(kind: type[T], settings: dict[str, Any], where: str) -> T:
    """`kind(**settings)`, with each setting checked against the constructor's signature."""
    parameters = inspect.signature(kind, eval_str=True).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    checked = dict(settings)
    for key, value in settings.items():
        if key in parameters:
            checked[key] = _converted(value, parameters[key].annotation, f"{where}.{key}")
        elif not takes_any:
            hint = did_you_mean(key, list(parameters)) if parameters else "It has no settings."
            raise InputError(f"Unknown setting {key!r} of {where}. {hint}")
    return kind(**checked)


def _converted(value: Any, annotation: Any, where: str) -> Any:
    if annotation is inspect.Parameter.empty:
        return value
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        if not isinstance(value, dict):
            raise InputError(f"{where} must be a table of settings, not {value!r}.")
        return _build(annotation, value, where)
    try:
        adapter = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
        return adapter.validate_python(value)
    except ValidationError as error:
        raise InputError(f"{where} = {value!r}: {error.errors()[0]['msg']}.") from error
