"""Ways to choose what to label next, one to a file."""

from handful.registry import Registry
from handful.strategies.base import Round, ScoreStrategy, Strategy

__all__ = ["STRATEGIES", "Round", "ScoreStrategy", "Strategy"]

STRATEGIES: Registry[Strategy] = Registry(
    "strategy",
    "handful.strategies",
    {
        "random": "handful.strategies.uniform:Uniform",
        "least-certainty": "handful.strategies.certainty:LeastCertainty",
        "most-certainty": "handful.strategies.certainty:MostCertainty",
        "min-margin": "handful.strategies.margin:MinMargin",
        "max-margin": "handful.strategies.margin:MaxMargin",
        "entropy": "handful.strategies.entropy:Entropy",
        "bald": "handful.strategies.bald:Bald",
        "core-set": "handful.strategies.core_set:CoreSet",
        "badge": "handful.strategies.badge:Badge",
        "bait": "handful.strategies.bait:Bait",
        "typiclust": "handful.strategies.typiclust:TypiClust",
        "prob-cover": "handful.strategies.prob_cover:ProbCover",
        "max-herding": "handful.strategies.max_herding:MaxHerding",
        "uncertainty-herding": "handful.strategies.uncertainty_herding:UncertaintyHerding",
    },
)
