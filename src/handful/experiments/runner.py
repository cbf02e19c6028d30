"""Runs every method of a protocol from every seed."""

import copy
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch

from handful.errors import ClusterError, InputError
from handful.experiments.building import (
    check_method,
    make_model,
    make_plan,
    make_strategy,
    make_student,
)
from handful.experiments.dataset import Dataset, load_dataset, paths_read, trains_on_images
from handful.experiments.protocol import Data, Method, Protocol, Recipe, Start
from handful.experiments.records import Record, RunFolder
from handful.experiments.sources import holds_features
from handful.features.pool import Pool
from handful.images.find import IGNORE_MARKER
from handful.labels import JUNK, Label
from handful.learning import oracles
from handful.learning.distil import teach_student
from handful.learning.learner import ActiveLearner
from handful.learning.loop import Choice, Loop, Turn
from handful.models import Model
from handful.models.abilities import TorchClassifier, joint_memory, recall_jointly
from handful.models.trainer import reporting
from handful.progress import Progress, silent
from handful.workers import connect
from handful.workers.jobs import Job, PerWorker, Workers


class Run(NamedTuple):
    method: Method
    seed: int
    records: list[Record]


class Results(NamedTuple):
    protocol: Protocol
    dataset: Dataset
    runs: list[Run]


class _FirstFit(NamedTuple):
    """A learner as it was in round 0, for the next methods that start in the same way."""

    key: str
    learner: ActiveLearner
    seconds: dict[str, float]


def run_protocol(
    protocol: Protocol,
    out: Path,
    device: str | None = None,
    progress: Progress = silent,
    *,
    ray: str | None = None,
) -> Results:
    """Run what `out` does not hold yet. Faults in the protocol are raised before any training.

    `ray` is the address of a Ray cluster that sees the data and `out`, to spread the runs over.
    """
    with connect(ray, device) as workers:
        return _run_protocol(protocol, out, device, workers, progress)


def _run_protocol(
    protocol: Protocol, out: Path, device: str | None, workers: Workers, progress: Progress
) -> Results:
    on_images = trains_on_images(protocol.data)
    distils = any(method.distil is not None for method in protocol.methods)
    if distils and holds_features(protocol.data.source):
        raise InputError(
            f"distil trains on images, but {protocol.data.source} holds features. "
            "Give images and a backbone, or set distil to none."
        )
    for method in protocol.methods:
        with _naming(method):
            check_method(method, on_images)
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / "runs").is_dir()):
        raise InputError(f"{out} holds something else. Give a new or empty folder with --out.")
    runners = PerWorker(partial(_load_runner, protocol.data, out / "runs", device))
    runner = runners.get(progress)
    for method in protocol.methods:
        with _naming(method):
            runner.loop(method, protocol.seeds[0])
    try:
        (out / "runs").mkdir(parents=True, exist_ok=True)
        (out / IGNORE_MARKER).touch()
    except OSError as error:
        raise InputError(
            f"{out} cannot be written ({error.strerror}). Give another --out."
        ) from error

    job = Job(
        partial(_run_each, runners, runner.dataset.fingerprint),
        reads=paths_read(protocol.data),
        writes=out / "runs",
    )
    planned = list(enumerate(product(protocol.seeds, protocol.methods)))
    runs: dict[int, Run] = {}
    total = len(planned)

    def show_epoch(stage: str, done: int, epochs: int) -> None:
        progress(f"Run {len(runs) + 1} of {total}, epochs", done, epochs)

    # An epoch on images takes longer than a whole run on features.
    with (
        reporting(show_epoch if on_images or distils else silent),
        closing(workers.map(job, planned, progress)) as finished,
    ):
        for number, run in finished:
            runs[number] = run
            progress("Runs", len(runs), total)
    return Results(protocol, runner.dataset, [runs[number] for number in range(total)])


def _load_runner(data: Data, folder: Path, device: str | None, progress: Progress) -> "_Runner":
    return _Runner(load_dataset(data, device, progress), folder)


def _run_each(
    runners: PerWorker["_Runner"],
    fingerprint: str,
    planned: Iterable[tuple[int, tuple[int, Method]]],
    progress: Progress,
) -> Iterator[tuple[int, Run]]:
    runner = runners.get(progress)
    if runner.dataset.fingerprint != fingerprint:
        raise ClusterError("The data is not the same. Keep one copy, on storage that all share.")
    for number, (seed, method) in planned:
        yield number, Run(method, seed, runner.run(method, seed))


class _Runner:
    def __init__(self, dataset: Dataset, folder: Path) -> None:
        self.dataset = dataset
        self._truth = dataset.truth
        self._folder = folder
        self._first_fit: _FirstFit | None = None

    def run(self, method: Method, seed: int) -> list[Record]:
        # Named by all that decides the run, so that changed settings never resume an old one.
        recipe = method.model_dump_json(include=set(Recipe.model_fields))
        identity = f"{version('handful')} {self.dataset.fingerprint} {recipe}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        folder = RunFolder(self._folder / f"{digest}-seed-{seed}")
        records = folder.records()
        if records and records[-1].turn.choice is None:
            return records

        key = f"{seed} {method.model or recipe} {[getattr(method, x) for x in Start.model_fields]}"
        first_fit = self._first_fit
        if records or (first_fit and first_fit.key != key):
            first_fit = None
        loop = self.loop(method, seed, first_fit and self._copy(first_fit.learner))
        for record in records:
            assert record.turn.choice is not None
            loop.apply(record.turn.choice)
        if records:
            recall_jointly(loop.models, folder.memory(len(records) - 1))

        for turn in loop.run():
            if turn.round == 0 and first_fit:
                for stage in first_fit.seconds.keys() & turn.seconds.keys():
                    turn.seconds[stage] = max(turn.seconds[stage], first_fit.seconds[stage])
            if turn.round == 0 and isinstance(loop.learner.chosen_model, TorchClassifier):
                training = {k: v for k, v in turn.seconds.items() if k.startswith("train")}
                self._first_fit = _FirstFit(key, self._copy(loop.learner), training)
            with loop.timed(turn, "evaluate"):
                record = self._score(loop, turn, records)
            if turn.choice is None and method.distil is not None and loop.learner.answers:
                with loop.timed(turn, "distil"):
                    record.distilled_accuracy = self._distil(loop, method.distil)
            folder.save(record, joint_memory(loop.models))
            records.append(record)
        return records

    def loop(self, method: Method, seed: int, learner: ActiveLearner | None = None) -> Loop:
        """A loop that has its first labels."""
        data = self.dataset
        first, held_out = data.split(method, seed)
        if learner is None:
            validation = (data.inputs[held_out], data.source.pool.labels[held_out])
            learner = ActiveLearner(
                data.pool,
                make_strategy(method),
                seed,
                model=make_model(method.model),
                validation=validation if held_out else None,
            )
            learner.teach(first, data.source.pool.labels[first])
        else:
            learner.strategy = make_strategy(method)
        superclass = data.source.superclass or [0] * len(data.source.classes)
        oracle = oracles.noisy(self._truth, method.noise, dict(enumerate(superclass)), seed)
        if method.on_foreign == "reject":
            oracle = oracles.rejecting(oracle)
        return Loop(learner, make_plan(method, oracle, held_out, data.size))

    def _copy(self, learner: ActiveLearner) -> ActiveLearner:
        return copy.deepcopy(learner, {id(learner.pool): learner.pool})

    def _distil(self, loop: Loop, settings: dict[str, Any]) -> float | None:
        """Train a student on all images but the held-out ones, and return its test accuracy."""
        student = make_student(settings)
        images, test = self.dataset.images(student.size)
        held_out = images.rows.new_tensor(loop.plan.held_out)
        teach_student(
            student, loop.learner, images, images.rows[~torch.isin(images.rows, held_out)]
        )
        return self._accuracy(loop.learner, student, test)

    def _accuracy(self, learner: ActiveLearner, model: Model[Any], test: Pool) -> float | None:
        predicted = _predictions(learner, model, test, test.rows)
        return _share_equal(predicted, self.dataset.source.test.labels.tolist())

    def _score(self, loop: Loop, turn: Turn, earlier: list[Record]) -> Record:
        learner, data, truth = loop.learner, self.dataset, self._truth
        asked = [row for past in earlier if past.turn.choice for row in past.turn.choice.asked]
        accuracy = agreement = None
        if learner.answers:
            accuracy = self._accuracy(learner, learner.model, data.test)
            choice = turn.choice or Choice()
            if chosen := choice.asked + choice.adopted:
                guessed = _predictions(learner, learner.model, data.pool, data.pool.rows[chosen])
                agreement = _share_equal(guessed, choice.answers + choice.pseudo_labels)
        adopted = learner.pseudo_labels
        return Record(
            turn=turn,
            labels=len(learner.answers),
            questions=len(asked),
            junk_questions=sum(truth[row] == JUNK for row in asked),
            pseudo_labels=len(adopted),
            pseudo_label_accuracy=_share_equal(adopted.values(), [truth[row] for row in adopted]),
            classes_found=len(set(learner.answers.values()) - {JUNK}),
            accuracy=accuracy,
            agreement=agreement,
        )


def _predictions(
    learner: ActiveLearner, model: Model[Any], pool: Pool, rows: torch.Tensor
) -> list[Label]:
    """By a model that has the learner's classes."""
    classes = learner.classes_.tolist()
    return [classes[index] for index in model.probabilities(pool, rows).argmax(dim=1).tolist()]


def _share_equal(given: Iterable[Label], right: Iterable[Label | None]) -> float | None:
    matches = [a == b for a, b in zip(given, right, strict=True) if b is not None]
    return sum(matches) / len(matches) if matches else None


@contextmanager
def _naming(method: Method) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the method {method.label!r}: {error}") from error
