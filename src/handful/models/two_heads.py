"""The next step that the Triplet AL thesis names: student and teacher as two heads on one trunk."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from handful.features.pool import Pool
from handful.models.batches import Batch
from handful.models.networks import Trunk
from handful.models.student import Student
from handful.models.teacher import TripletTeacher
from handful.models.triplet import batch_hard_loss


@dataclass(kw_only=True)
class TwoHeads(Student, TripletTeacher):
    """Predicts with the student's head, and measures distances with the teacher's."""

    image_network = Student.image_network
    published_rate = Student.published_rate

    balanced: bool = True
    triplet_weight: float = 1.0

    def build(self, trunk: Trunk, pool: Pool, n_classes: int) -> nn.ModuleDict:
        net = Student.build(self, trunk, pool, n_classes)
        net["embed"] = TripletTeacher.build(self, trunk, pool, n_classes)["embed"]
        return net

    def warm_up(self, hidden: Tensor, targets: Tensor, n_classes: int, seed: int) -> None:
        Student.warm_up(self, hidden, targets, n_classes, seed)
        TripletTeacher.warm_up(self, hidden, targets, n_classes, seed)

    def loss(self, batch: Batch) -> Tensor:
        hidden = self.net["trunk"](batch.inputs)
        triplet = batch_hard_loss(self.net["embed"](hidden), batch.targets, self.margin)
        cross_entropy = F.cross_entropy(self.net["head"](hidden), batch.targets)
        return cross_entropy + self.triplet_weight * triplet
