"""The learner on a project's images: rows become image ids, and labels become class ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from handful.errors import NotReadyError
from handful.features.geometry import Geometry
from handful.features.geometry_file import cached_geometry
from handful.features.pool import FeaturePool
from handful.labels import JUNK, Label
from handful.learning.learner import ActiveLearner
from handful.project.classes import JUNK_ID
from handful.project.workspace import Workspace


@dataclass(frozen=True)
class EmbeddedImages:
    """The images that had features at one moment. Row `i` of the pool is image `ids[i]`."""

    pool: FeaturePool
    ids: NDArray[np.int64]
    keys: NDArray[np.int64]
    copies: NDArray[np.int64]
    missing: int
    """Images in the folder that have no features yet."""

    @classmethod
    def load(cls, space: Workspace, device: str | None = None) -> Self:
        features = space.features(space.required_backbone())
        images = space.catalogue.images()
        positions = features.find(images.keys)
        ready = positions >= 0
        file, keys = features.path.with_suffix(".geometry"), torch.tensor(images.keys)
        find = partial(cached_geometry, file, keys) if ready.all() else Geometry.of
        pool = FeaturePool(features.read(positions[ready]), device, find_geometry=find)
        missing = int((~ready).sum())
        return cls(pool, images.ids[ready], images.keys[ready], images.copies[ready], missing)

    def rows(self, images: Iterable[int]) -> dict[int, int]:
        """The row of each of `images` that is here."""
        wanted = np.fromiter(images, dtype=np.int64)
        wanted = wanted[np.isin(wanted, self.ids)]
        return dict(zip(wanted.tolist(), np.searchsorted(self.ids, wanted).tolist(), strict=True))


class Guesses(NamedTuple):
    """The model's likeliest class id for each row, and its probability."""

    classes: NDArray[np.int64]
    confidences: NDArray[np.float32]


class ProjectLearner:
    """An `ActiveLearner` taught one set of labels. Make another when they change."""

    def __init__(
        self,
        images: EmbeddedImages,
        labels: Mapping[int, int],
        strategy: str = "auto",
        seed: int = 0,
    ) -> None:
        if len(images.ids) == 0:
            raise NotReadyError("No image has features yet. Run `handful scan` first.")
        self.images = images
        self.learner = ActiveLearner(images.pool, strategy, seed)
        rows = images.rows(labels)
        self.learner.teach(rows.values(), [_as_label(labels[image]) for image in rows])

    @property
    def class_ids(self) -> NDArray[np.int64]:
        """In the order of the model's columns."""
        return np.array(list(map(as_class_id, self.learner.classes_)), dtype=np.int64)

    @property
    def can_guess(self) -> bool:
        """With one class there is nothing to tell apart, and every guess would look certain."""
        return self.learner.examples.n_classes >= 2

    def choose(self, n: int, exclude: Iterable[int] = ()) -> list[int]:
        """The images most worth asking about."""
        rows = self.learner.query(n, exclude=self.images.rows(exclude).values())
        return [int(image) for image in self.images.ids[rows]]

    @cached_property
    def guesses(self) -> Guesses:
        """For all rows."""
        columns, confidences = self.learner.likeliest()
        return Guesses(self.class_ids[columns], confidences)

    def suggest(self, images: Iterable[int]) -> dict[int, int]:
        """A class id for each of `images`, where the model has one."""
        return {image: next(iter(best)) for image, best in self.rankings(images, 1).items()}

    def rankings(self, images: Iterable[int], k: int) -> dict[int, dict[int, float]]:
        """For each of `images`, the probabilities of its `k` likeliest class ids, in that order."""
        rows = self.images.rows(images)
        if not rows or not self.can_guess:
            return {}
        pool, class_ids = self.images.pool, self.class_ids
        probabilities = self.learner.model.probabilities(pool, pool.rows[list(rows.values())])
        values, columns = probabilities.cpu().topk(min(k, len(class_ids)))
        return {
            image: dict(zip(class_ids[best].tolist(), chances, strict=True))
            for image, best, chances in zip(rows, columns.numpy(), values.tolist(), strict=True)
        }


def as_class_id(label: Label) -> int:
    return JUNK_ID if label == JUNK else int(label)


def _as_label(class_id: int) -> Label:
    return JUNK if class_id == JUNK_ID else class_id
