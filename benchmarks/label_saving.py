"""How many more labels the best peer needs to match `auto`, on the same features.

    python benchmarks/label_saving.py                          # the table and the plot
    python benchmarks/label_saving.py --noise 0.1 --rounds 10  # a tenth of the answers wrong
    python benchmarks/label_saving.py --ablation               # what each stage is worth
    python benchmarks/label_saving.py --validation             # to work on `auto`: no test labels

There are no labels at first, and each round asks for twice as many as there are classes. The best
peer is the best of all peers at each budget, read as its running maximum. The saving is the labels
that it needs to match our accuracy over ours, as a geometric mean over rounds 1, 2, 5 and 10 and
then over sets. A peer that never catches up counts as doing so in its last round.

The peers take most of the time, so their curves are kept in --out and used again.
"""

import json
from pathlib import Path
from statistics import geometric_mean

import ablation
import numpy as np
import tasks
from processes import print_table

COMPARED = np.array([1, 2, 5, 10])


def saving(ours, peer_curves):
    """`ours` holds the accuracy after each of the compared rounds."""
    best = np.maximum.accumulate(np.max(list(peer_curves.values()), axis=0))
    needed = []
    for score in ours:
        caught_up = int(np.searchsorted(best, score))  # the first round that is as good
        span = slice(max(min(caught_up, len(best)) - 1, 0), caught_up + 1)
        needed.append(np.interp(score, best[span], np.arange(1, len(best) + 1)[span]))
    return geometric_mean(needed / COMPARED)


def peer_curves(task, rounds, noise, path):
    stored = json.loads(path.read_text()) if path.exists() else {}
    curves = stored.setdefault(task.name, {})
    import peers

    for name in peers.names(task):
        if len(curves.get(name, ())) < rounds:
            runs = [peers.curve(task, name, rounds, seed, noise) for seed in task.seeds]
            curves[name] = np.mean(runs, axis=0).round(2).tolist()
            path.write_text(json.dumps(stored))
    return {name: curve[:rounds] for name, curve in curves.items()}


def our_curve(task, rounds, noise):
    runs = [
        [tasks.accuracy(task, learner) for learner in tasks.simulate(task, rounds, seed, noise)]
        for seed in task.seeds
    ]
    return np.mean(runs, axis=0)


def print_comparison(results):
    rows, savings = [], []
    for task, ours, theirs in results:
        best, shown = np.max(list(theirs.values()), axis=0), sorted({*COMPARED - 1, len(ours) - 1})
        savings.append(saving(ours[COMPARED - 1], theirs))
        cells = (", ".join(f"{score:.1f}" for score in curve[shown]) for curve in (best, ours))
        rows.append([task.name, task.batch, *cells, f"{savings[-1]:.1f}x"])
    rows.append(["all", "", "", "", f"**{geometric_mean(savings):.2f}x**"])
    header = ["set", "batch", "best peer after 1, 2, 5, 10 and all rounds", "`auto`", "saving"]
    print_table(header, rows)


def print_ablation(results):
    rows = []
    for name, variant in ablation.VARIANTS.items():
        scores = [ablation.scores(task, variant, COMPARED) for task, _, _ in results]
        savings = [saving(ours, result[2]) for ours, result in zip(scores, results, strict=True)]
        means = (f"{ours.mean():.1f}" for ours in scores)
        rows.append([name, *means, f"{geometric_mean(savings):.2f}x"])
    print_table(["variant", *(task.name for task, _, _ in results), "saving"], rows)


def plot(results, path):
    from matplotlib.figure import Figure

    n_rows = -(-len(results) // 3)
    figure = Figure(figsize=(11, 3 * n_rows), layout="constrained")
    for place, (task, ours, theirs) in enumerate(results, start=1):
        axes = figure.add_subplot(n_rows, 3, place, title=task.name, xscale="log")
        labels = task.batch * np.arange(1, len(ours) + 1)
        axes.plot(labels, ours, "k", linewidth=2.2, label="handful auto")
        for name, curve in theirs.items():
            colour = ["random", "margin", "dropquery", "falcun", "uherding", "badge"].index(name)
            axes.plot(labels, curve, f"C{colour}", linewidth=1, label=name)
        ticks = labels[[*COMPARED - 1, -1]]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.set(xlabel="labels", ylabel="accuracy (%)")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=90)


def main():
    parser = tasks.parser(__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/label-saving"))
    parser.add_argument("--noise", type=float, default=0.0, help="the share of wrong answers")
    parser.add_argument("--rounds", type=int, choices=range(10, 101), metavar="10..100")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    setting = f"{'validation' if options.validation else 'test'}-noise-{options.noise:g}"

    results = []
    for name in options.sets:
        task = tasks.load(options.features, name)
        task = task.for_validation() if options.validation else task
        rounds = options.rounds or task.rounds
        theirs = peer_curves(task, rounds, options.noise, options.out / f"peers-{setting}.json")
        ours = None if options.ablation else our_curve(task, rounds, options.noise)
        results.append((task, ours, theirs))
    if options.ablation:
        print_ablation(results)
    else:
        print_comparison(results)
        plot(results, options.out / f"{setting}.png")


if __name__ == "__main__":
    main()
