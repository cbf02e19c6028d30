"""Triplet AL's two networks as one model."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from handful.features.pool import Pool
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


@dataclass
class StudentAndTeacher(Model[Pool], Teacher, Sampler, TorchClassifier, Continuing):
    """The student predicts. The teacher measures distances, and trains only once it is asked."""

    student: Student = field(default_factory=Student)
    teacher: TripletTeacher = field(default_factory=TripletTeacher)

    def fit(self, pool: Pool, examples: Examples, seed: int) -> None:
        self.student.fit(pool, examples, seed)
        self._lesson: tuple[Pool, Examples, int] | None = (pool, examples, seed)

    def probabilities(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.student.probabilities(pool, rows)

    def embeddings(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.student.embeddings(pool, rows)

    def centre_distances(self, pool: Pool, rows: Tensor) -> Tensor:
        if self._lesson is not None:
            self.teacher.fit(*self._lesson)
            self._lesson = None
        return self.teacher.centre_distances(pool, rows)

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
