"""The dropout committee (Ducoffe & Precioso, "QBDC: Query by Dropout Committee for Training Deep
Supervised Architecture", 2015): each dropout mask makes one member, and the members vote. Their
disagreement is the entropy of the votes (Dagan & Engelson, 1995).
"""

from torch import Tensor

from handful.strategies.entropy import entropy
from handful.strategies.voting import VotingStrategy


class Committee(VotingStrategy):
    def discord(self, shares: Tensor) -> Tensor:
        return entropy(shares)
