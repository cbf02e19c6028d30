"""What a protocol may say. docs/experiments.md describes each field."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

DOWNLOADS = "~/.cache/handful/datasets"

Share = Annotated[float, Field(ge=0, le=1)]
Amount = NonNegativeInt | Share
"""A whole number counts images, and a decimal is a share of the pool."""


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Named(Table):
    """A model or a strategy: its name, with its own settings beside it."""

    model_config = ConfigDict(extra="allow")

    name: str

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class Data(Table):
    source: str
    backbone: str | None = None
    size: PositiveInt | None = None
    classes: list[str] | None = None
    limit: PositiveInt | None = None
    test_limit: PositiveInt | None = None
    unlabelled: NonNegativeInt = 0
    foreign: str | None = None
    foreign_count: Amount = 0.2
    root: str = DOWNLOADS


class Pseudo(Table):
    strategy: Named
    batch: Amount
    labeller: Literal["teacher", "model"] = "teacher"
    per_class: bool = True
    renew: bool = False
    max_entropy: float | None = None
    entropy_decay: float = 0.0
    model: Named | None = None


class Aside(Table):
    threshold: Share = 0.8
    at_most: Annotated[float, Field(gt=0, lt=1)] = 0.25
    model: Named | None = None


class Start(Table):
    first: Amount = 0
    first_per_class: PositiveInt | None = None
    validation: Amount = 0
    missing_classes: NonNegativeInt = 0


class Recipe(Start):
    """Everything that decides a run, besides its data and its seed."""

    model: Named | None = None
    ask: Named | None = None
    batch: Amount | None = None
    noise: Share = 0.0
    on_foreign: Literal["reject", "junk"] = "reject"
    pseudo: Pseudo | None = None
    set_aside: Aside | None = None
    rounds: NonNegativeInt | None = None
    budget: Amount | None = None
    target_accuracy: Share | None = None
    distil: dict[str, Any] | None = None
    """The settings of a student that learns the images from the last round's model."""

    @model_validator(mode="after")
    def _is_runnable(self) -> Self:
        stops = self.rounds is not None or (self.ask and self.budget is not None)
        faults = {
            "ask needs batch, the number of questions in a round": self.ask and not self.batch,
            "give rounds, or a budget for the questions": not stops and (self.ask or self.pseudo),
            "give first or first_per_class, not both": self.first and self.first_per_class,
            "target_accuracy needs validation": self.target_accuracy and not self.validation,
            "a method that asks nothing needs first or first_per_class": not (
                self.ask or self.first or self.first_per_class
            ),
        }
        for fault, applies in faults.items():
            if applies:
                raise ValueError(fault)
        return self


class Method(Recipe):
    """One line of the report."""

    label: str
    group: str = ""
    paper: float | None = None
    paper_start: float | None = None


class Protocol(Table):
    name: str
    description: str = ""
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [0]
    data: Data
    methods: list[Method]


def count(amount: float, whole: int) -> int:
    """The images that an `Amount` stands for. A share above 0 is at least one."""
    return amount if isinstance(amount, int) else max(round(amount * whole), int(amount > 0))
