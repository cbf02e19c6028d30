"""How `auto` copes with junk in the pool and with rare classes.

Accuracy is on test images of the real classes. "Among classes" asks only which real class each
is; "with junk" also counts an image that is called junk as an error.
"""

import numpy as np
import tasks
from processes import print_table

import handful

ROUNDS, SEEDS = 10, range(3)
KNOWN_CLASSES = 30
STRATEGIES = ("random", "min-margin", "auto")


def settings(folder):
    cifar, fashion = tasks.load(folder, "cifar10"), tasks.load(folder, "fashion", 2_000)
    x, y = np.r_[cifar.x, fashion.x], np.r_[cifar.y, np.full(len(fashion.y), tasks.JUNK)]
    yield tasks.Task("cifar10 + 2,000 fashion", x, y, cifar.x_test, cifar.y_test)

    cifar = tasks.load(folder, "cifar100", 15_000)
    y, real = np.where(cifar.y < KNOWN_CLASSES, cifar.y, tasks.JUNK), cifar.y_test < KNOWN_CLASSES
    yield tasks.Task("cifar100, 30 classes", cifar.x, y, cifar.x_test[real], cifar.y_test[real])


def measure(task, strategy, seed):
    *_, learner = tasks.simulate(task, ROUNDS, seed, strategy=strategy)
    real = learner.classes_ != handful.JUNK
    among_classes = learner.classes_[real][learner.predict_proba(task.x_test)[:, real].argmax(1)]
    return [
        100 * np.mean(task.y[list(learner.answers)] == tasks.JUNK),
        100 * np.mean(among_classes == task.y_test),
        tasks.accuracy(task, learner),
        100 * np.mean(learner.predict()[task.y == tasks.JUNK] == handful.JUNK),
    ]


def questions_to_see_every_class(task, strategy, seed):
    for learner in tasks.simulate(task, task.rounds, seed, strategy=strategy):
        if len(learner.classes_) == task.n_classes:
            break
    return len(learner.answers)


def main():
    folder, rows = tasks.parser(__doc__).parse_args().features, []
    for task in settings(folder):
        for strategy in STRATEGIES:
            means = np.mean([measure(task, strategy, seed) for seed in SEEDS], axis=0)
            rows.append([task.name, strategy, *(f"{value:.1f}" for value in means)])
    header = ["questions on junk", "among classes", "with junk", "pool's junk recognised"]
    print_table(["pool", "strategy", *header], rows)

    task = tasks.load(folder, "cifar10-lt")
    for strategy in STRATEGIES:
        counts = [questions_to_see_every_class(task, strategy, seed) for seed in range(10)]
        print(f"{strategy} has seen every class of {task.name} after", counts)


if __name__ == "__main__":
    main()
