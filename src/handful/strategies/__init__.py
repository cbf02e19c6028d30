"""Ways to choose what to label next, one to a file."""

from handful.registry import Registry
from handful.strategies.base import Round, ScoreStrategy, Strategy

__all__ = ["STRATEGIES", "Round", "ScoreStrategy", "Strategy"]

STRATEGIES: Registry[Strategy] = Registry(
    "strategy",
    "handful.strategies",
    {
        "auto": "handful.strategies.auto:Auto",
        "random": "handful.strategies.uniform:Uniform",
        "least-certainty": "handful.strategies.certainty:LeastCertainty",
        "most-certainty": "handful.strategies.certainty:MostCertainty",
        "min-margin": "handful.strategies.margin:MinMargin",
        "max-margin": "handful.strategies.margin:MaxMargin",
        "entropy": "handful.strategies.entropy:Entropy",
        "bald": "handful.strategies.bald:Bald",
        "deepfool": "handful.strategies.deepfool:DeepFool",
        "top-two-margin": "handful.strategies.top_two_margin:TopTwoMargin",
        "top-two-margin-reverse": "handful.strategies.top_two_margin:Reverse",
        "top-two-margin-middle": "handful.strategies.top_two_margin:Middle",
        "core-set": "handful.strategies.core_set:CoreSet",
        "badge": "handful.strategies.badge:Badge",
        "bait": "handful.strategies.bait:Bait",
        "typiclust": "handful.strategies.typiclust:TypiClust",
        "prob-cover": "handful.strategies.prob_cover:ProbCover",
        "max-herding": "handful.strategies.max_herding:MaxHerding",
        "uncertainty-herding": "handful.strategies.uncertainty_herding:UncertaintyHerding",
        "drop-query": "handful.strategies.drop_query:DropQuery",
        "vnn-uncertainty": "handful.strategies.vnn:VnnUncertainty",
        "vnn-weibull": "handful.strategies.vnn:VnnWeibull",
        "vaal": "handful.strategies.vaal:Vaal",
        "mc-dropout": "handful.strategies.mc_dropout:McDropout",
        "dbal": "handful.strategies.dbal:Dbal",
        "ensemble-varr": "handful.strategies.variation_ratio:VariationRatio",
        "committee": "handful.strategies.committee:Committee",
        "discriminative": "handful.strategies.discriminative:Discriminative",
    },
)
