"""Monte Carlo dropout (Gal & Ghahramani, "Dropout as a Bayesian Approximation", 2016): ask where
the class probabilities vary the most from one dropout mask to another.
"""

from torch import Tensor

from handful.strategies.sampling import SamplingStrategy


class McDropout(SamplingStrategy):
    def disagreement(self, probabilities: Tensor) -> Tensor:
        return (probabilities - probabilities.mean(dim=0)).square().mean(dim=0).sum(dim=1)
