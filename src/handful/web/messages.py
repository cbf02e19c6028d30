"""What the page sends. These shapes are private to the page, and may change with it."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from handful.project.browsing import Filter
from handful.project.history import How
from handful.project.session import Task

MOST_IMAGES = 5000

Id = Annotated[int, Field(ge=0, lt=2**63)]
Ids = Annotated[list[Id], Field(max_length=MOST_IMAGES)]
Token = Annotated[str, Field(min_length=1, max_length=100)]
Person = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80)]


class Visit(BaseModel):
    seat: Token
    who: Person
    asking: bool = False
    """Whether the page still wants the images that it was dealt."""


class Change(Visit):
    who: Annotated[Person, Field(min_length=1)]
    token: Token


class Hand(Visit):
    task: Task
    keep: Ids
    recall: Ids
    """Images on earlier pages, to which an undo may return: only their answers are wanted."""
    size: Annotated[int, Field(ge=1, le=200)]
    n: Annotated[int, Field(ge=0, le=200)]


class Images(BaseModel):
    images: Ids


class GivenAnswer(BaseModel):
    image: Id
    how: How
    class_id: Id | None = None
    """Where the page knows it. It outlasts a renaming that the page has not heard of yet."""
    name: str | None = None

    @model_validator(mode="after")
    def _names_a_class_when_it_must(self) -> Self:
        if (self.name is not None) != (self.how in (How.HUMAN, How.ACCEPTED)):
            raise ValueError("a label needs a class, and a skip has none")
        return self


class Answers(Change):
    answers: Annotated[list[GivenAnswer], Field(min_length=1, max_length=MOST_IMAGES)]


class NewClasses(Change):
    names: list[str]


class Renaming(Change):
    class_id: Id
    name: str


class Merger(Change):
    class_id: Id
    into: Id


class Search(BaseModel):
    filter: Filter


class AuditTerms(BaseModel):
    max_error: float


class Export(BaseModel):
    format: str
    include_predicted: bool = False
