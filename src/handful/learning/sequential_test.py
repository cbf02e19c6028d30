"""An exact sequential test that a finite set holds few errors."""

import numpy as np


def passing_draws(files: int, allowed: int, horizon: int, risk: float) -> list[int]:
    """For 0, 1, 2... errors, after how many draws so few show that at most `allowed` are wrong.

    Files are drawn without replacement, and the count may be looked at after every draw. A set
    with too many errors passes most easily when it has just one too many, so the chance of each
    count is followed for that set. A count passes once the chance of all passes so far is within
    the share of `risk` that has been released, evenly over `horizon` draws (Lan & DeMets, 1983).
    """
    errors = np.arange(min(allowed, horizon) + 1)
    chances = np.zeros(len(errors))
    chances[0] = 1
    draws: list[int] = []
    spent = 0.0
    for drawn in range(min(horizon, files)):
        erring = chances * ((allowed + 1 - errors) / (files - drawn)).clip(max=1)
        chances -= erring
        chances[1:] += erring[:-1]
        released = risk * (drawn + 1) / horizon
        while len(draws) < len(errors) and spent + chances[len(draws)] <= released:
            spent += chances[len(draws)]
            chances[len(draws)] = 0
            draws.append(drawn + 1)
    return draws
