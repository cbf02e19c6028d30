"""Label a handful of images; get the rest labelled, with an audited error bound, and a model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from handful.errors import HandfulError
from handful.labels import JUNK

if TYPE_CHECKING:
    from handful.learning.learner import ActiveLearner
    from handful.learning.triplet_al import TripletALClassifier
    from handful.project.predicting import TrainedModel
    from handful.project.project import Project

# ONNX Runtime reports its use to Microsoft, unless this is set before anything imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "JUNK",
    "ActiveLearner",
    "HandfulError",
    "Project",
    "TrainedModel",
    "TripletALClassifier",
]

# These bring torch with them, so they load on first use and `handful --help` stays quick.
_HOMES = {
    "ActiveLearner": "handful.learning.learner",
    "Project": "handful.project.project",
    "TrainedModel": "handful.project.predicting",
    "TripletALClassifier": "handful.learning.triplet_al",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
