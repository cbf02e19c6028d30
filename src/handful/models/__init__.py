"""Heads, networks, losses and the one trainer."""

from typing import Any

from handful.models.base import Examples, Model
from handful.registry import Registry

__all__ = ["MODELS", "Examples", "Model"]

MODELS: Registry[Model[Any]] = Registry(
    "model",
    "handful.models",
    {
        "linear": "handful.models.linear:LinearModel",
        "graph": "handful.models.graph:GraphModel",
        "student": "handful.models.student:Student",
        "teacher": "handful.models.teacher:TripletTeacher",
        "student-teacher": "handful.models.student_teacher:StudentAndTeacher",
        "two-heads": "handful.models.two_heads:TwoHeads",
        "vnn": "handful.models.variational:VariationalModel",
        "ensemble": "handful.models.ensemble:Ensemble",
    },
)
