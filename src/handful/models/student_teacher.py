"""Triplet AL's two networks as one model."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from torch import Tensor, nn

from handful.features.pool import FeaturePool, Pool
from handful.models.abilities import (
    Continuing,
    Sampler,
    Teacher,
    TorchClassifier,
    joint_memory,
    recall_jointly,
)
from handful.models.base import Examples, Model
from handful.models.student import Student
from handful.models.teacher import TripletTeacher


class _Smoothed(Pool):
    def __init__(self, pool: FeaturePool) -> None:
        self._pool = pool
        self.device = pool.device

    def __len__(self) -> int:
        return len(self._pool)

    def take(self, rows: Tensor) -> Tensor:
        return self._pool.smoothed(rows)

    def like(self, inputs: Any) -> Self:
        return type(self)(self._pool.like(inputs))


@dataclass
class StudentAndTeacher(Model[Pool], Teacher, Sampler, TorchClassifier, Continuing):
    """The student predicts. The teacher measures distances, and trains only once it is asked."""

    student: Student = field(default_factory=Student)
    teacher: TripletTeacher = field(default_factory=TripletTeacher)
    smoothed: bool = False
    """On features, whether the teacher sees each row drawn towards its neighbours in the pool."""

    def fit(self, pool: Pool, examples: Examples, seed: int) -> None:
        self.student.fit(pool, examples, seed)
        self._lesson: tuple[Pool, Examples, int] | None = (pool, examples, seed)

    def probabilities(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.student.probabilities(pool, rows)

    def embeddings(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.student.embeddings(pool, rows)

    def centre_distances(self, pool: Pool, rows: Tensor) -> Tensor:
        if self._lesson is not None:
            taught, examples, seed = self._lesson
            if held_out := examples.validation:
                examples = replace(
                    examples, validation=held_out._replace(pool=self._view(held_out.pool))
                )
            self.teacher.fit(self._view(taught), examples, seed)
            self._lesson = None
        return self.teacher.centre_distances(self._view(pool), rows)

    def sampled_probabilities(self, pool: Pool, rows: Tensor, n: int, seed: int) -> Tensor:
        return self.student.sampled_probabilities(pool, rows, n, seed)

    def why_samples_agree(self) -> str | None:
        return self.student.why_samples_agree()

    def classifier(self) -> nn.Module:
        return self.student.classifier()

    def memory(self) -> dict[str, Tensor]:
        return joint_memory([self.student, self.teacher])

    def recall(self, memory: dict[str, Tensor]) -> None:
        recall_jointly([self.student, self.teacher], memory)

    def _view(self, pool: Pool) -> Pool:
        return _Smoothed(pool) if self.smoothed and isinstance(pool, FeaturePool) else pool
