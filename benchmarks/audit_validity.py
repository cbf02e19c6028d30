"""How often the audit's promise is broken, on pools made to break it. It may be 5% of the time."""

import argparse

import numpy as np
from processes import print_table

from handful.learning.audit import RISK, Audit, Verdict

BOUND = 0.05


def flat(rng, n, rate):
    """Exactly this share is wrong, and confidence says nothing."""
    return rng.permutation(n) < round(rate * n)


def just_above(rng):
    return flat(rng, 10_000, 0.051), np.ones(10_000, int), 0.0


def small_pool(rng):
    return flat(rng, 600, 0.051), np.ones(600, int), 0.0


def rising(rng):
    """The usual shape, with the largest sets just over the bound."""
    return rng.random(5_000) < np.linspace(0.0, 0.11, 5_000), np.ones(5_000, int), 0.0


def many_copies(rng):
    """Few images are wrong, but they are the ones with copies."""
    wrong = flat(rng, 5_000, 0.006)
    return wrong, np.where(wrong, 18, rng.geometric(0.5, 5_000)), 0.0


def one_huge_group(rng):
    """A right image with half of the files, which leaves the set once it is asked about."""
    wrong, copies = flat(rng, 4_000, 0.055), np.ones(4_000, int)
    wrong[0], copies[0] = False, 4_000
    return wrong, copies, 0.0


def skipping(rng):
    """People skip four in five of the images that the model has wrong."""
    return flat(rng, 10_000, 0.052), np.ones(10_000, int), 0.8


POOLS = [just_above, small_pool, rising, many_copies, one_huge_group, skipping]


def one_audit(make_pool, seed):
    """Whether anything was promised, and whether that promise was false."""
    rng = np.random.default_rng(seed)
    wrong, copies, skip_chance = make_pool(rng)
    confidences = np.full(len(wrong), rng.choice([0.9, 1.0]))  # a long ladder of sets, or a short
    audit = Audit.design(confidences, copies, BOUND, RISK, 300, rng)
    skips = wrong & (rng.random(len(wrong)) < skip_chance)
    verdict = np.select([skips, wrong], [Verdict.SKIPPED, Verdict.WRONG], Verdict.RIGHT)
    promised, asked = audit.conduct(lambda ranks: verdict[ranks], batch=20)
    if promised is None:
        return False, False
    left = np.setdiff1d(np.arange(promised.images), list(asked))
    return True, np.average(wrong[left], weights=copies[left]) > BOUND


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=500, help="for each kind of pool")
    audits, rows = parser.parse_args().audits, []
    for make_pool in POOLS:
        shares = np.mean([one_audit(make_pool, seed) for seed in range(audits)], axis=0)
        rows.append([make_pool.__name__.replace("_", " "), *(f"{x:.1%}" for x in shares)])
    print_table(["pool", "promised", "broken"], rows)


if __name__ == "__main__":
    main()
