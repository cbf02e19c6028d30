"""A folder of images and what is known about them."""

import getpass
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from handful.errors import InputError, NotReadyError
from handful.learning.answers import as_label, check_batch_size
from handful.progress import Progress, silent
from handful.project import scanning, spot_check
from handful.project.auditing import Auditor, AuditReport, Terms
from handful.project.classes import clean_name
from handful.project.history import Action, Answer
from handful.project.learning import EmbeddedImages, ProjectLearner
from handful.project.status import Status, status
from handful.project.store import FILE_NAME, Store
from handful.project.workspace import Workspace
from handful.strategies import STRATEGIES
from handful.workers import connect

if TYPE_CHECKING:
    from handful.project.exporting import ExportReport
    from handful.project.importing import ImportReport
    from handful.project.training import TrainReport

PathLike: TypeAlias = str | os.PathLike[str]

STATE_FOLDER = ".handful"


class Question(NamedTuple):
    path: str
    suggestion: str | None
    """None before there is a model, and wherever seeing it would bias a measurement."""


class Project:
    """The commands, as methods. Images are never changed or moved.

    Args:
        folder: The folder of images. Paths are relative to it, with "/".
        project: Where the state lives, in place of `.handful` inside the folder.
        who: The name that the history gives to this object's actions; by default the login name.
        device: By default a CUDA GPU where there is one.
        progress: Told how far long steps have come.
    """

    def __init__(
        self,
        folder: PathLike,
        project: PathLike | None = None,
        *,
        who: str | None = None,
        device: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.state = (
            Path(project).expanduser().absolute() if project else self.folder / STATE_FOLDER
        )
        self.who = who or _login_name()
        self.device = device
        self.progress = progress
        self._images: tuple[int, EmbeddedImages] | None = None
        self._learner: tuple[tuple[int, str, int], ProjectLearner] | None = None

    def scan(
        self,
        classes: Iterable[str] = (),
        backbone: str | None = None,
        *,
        size: int | None = None,
        weights: PathLike | None = None,
        ray: str | None = None,
    ) -> scanning.ScanReport:
        """Take in new, moved and deleted files, and embed the images that have no features yet.

        Args:
            classes: Classes to add. They can as well be made by the first label that names them.
            backbone: A timm name or "pixels". The project remembers it.
            size: The side in pixels at which the backbone sees images.
            weights: A local file with the backbone's weights, in place of the download.
            ray: The address of a Ray cluster that sees the folder, to embed on.
        """
        names = [clean_name(name) for name in ([classes] if isinstance(classes, str) else classes)]
        listing = scanning.list_images(self.folder, self.state)
        stored = self.space.backbone if self.exists else None
        spec = scanning.choose_backbone(stored, backbone, size, Path(weights) if weights else None)
        with connect(ray, self.device) as workers:
            Store.create(self.state)
            self.space.history.add_classes(names, self.who)
            return scanning.scan(self.space, listing, spec, self.device, workers, self.progress)

    def next(
        self, n: int = 20, strategy: str = "auto", *, random: bool = False, seed: int = 0
    ) -> list[Question]:
        """The images most worth labelling now. Asking again gives the same ones.

        While an audit is open, the default strategy gives the audit's questions.

        Args:
            random: Draw uniformly instead, for the accuracy in `status`.
        """
        STRATEGIES.find(strategy)
        check_batch_size(n)
        if random and strategy != "auto":
            raise InputError("Ask for random questions or name a strategy, not both.")
        scanning.refresh(self.space, self.progress)
        suggestions: dict[int, int] = {}
        if random:
            chosen = spot_check.questions(self.space, self.embedded_images(), n)
        elif strategy != "auto" or not (chosen := Auditor(self.space).questions(n)):
            learner = self.learner(strategy, seed)
            chosen = learner.choose(n, exclude=self.space.history.current())
            suggestions = learner.suggest(chosen)
        classes, paths = self.space.history.classes(), self.space.catalogue.first_paths(chosen)
        return [
            Question(paths[i], classes.name(suggestions[i]) if i in suggestions else None)
            for i in chosen
        ]

    def status(self) -> Status:
        """Counts, measured accuracy, doubtful labels, and whether more labels will help."""
        scanning.refresh(self.space, self.progress)
        return status(self.space, self.learner())

    def autolabel(
        self,
        max_error: float | None = None,
        method: str | None = None,
        *,
        max_questions: int | None = None,
        again: bool = False,
    ) -> AuditReport:
        """Begin an audit, or say how the latest stands.

        While its state is "open", answer what `next` gives, and then call this again. Terms that
        are left out are the latest audit's, or at first 0.05, "auto" and 300.

        Args:
            max_error: The share of automatic labels that may be wrong.
            method: "auto", or "triplet-al" for Triplet AL's labels.
            again: Begin afresh even so. Each try lowers the confidence of the promise.
        """
        scanning.refresh(self.space, self.progress)
        auditor = Auditor(self.space)
        latest = auditor.latest_terms()
        terms = Terms(
            latest.max_error if max_error is None else max_error,
            latest.max_questions if max_questions is None else max_questions,
            method or latest.method,
        )
        if not again and (report := auditor.settled(terms)):
            return report
        proposal = auditor.propose(self.learner(), terms)
        if not proposal.fewest:
            return AuditReport("failed", str(proposal), terms.max_error, 0, terms.max_questions)
        auditor.start(proposal)
        report = auditor.report()
        assert report is not None
        return replace(report, message=str(proposal))

    def label(self, labels: Mapping[str, str | None]) -> None:
        """Record labels by path, as one action. None takes a label back, and "(skip)" skips."""
        files = self.space.catalogue.files()
        answers: dict[int, Answer] = {}
        for given, label in labels.items():
            if (path := Path(given).as_posix()) not in files:
                raise InputError(f"The project has no image {path!r}. Scan if it is new.")
            answer = Answer.of(files[path], None if label is None else str(as_label(label)))
            if answers.setdefault(answer.image, answer) != answer:
                raise InputError(f"{path!r} is a copy of an image that is given another label.")
        if answers:
            self.space.history.record(answers.values(), self.who)

    def import_labels(self, source: PathLike) -> "ImportReport":
        """Read labels from a sheet, class folders or another tool's export, all or nothing."""
        from handful.project import importing

        notes = scanning.refresh(self.space, self.progress)
        source = Path(source).expanduser()
        return importing.import_labels(self.space, source, self.who, notes, self.progress)

    def export(
        self,
        out: PathLike,
        format: str = "csv",
        *,
        include_predicted: bool = False,
        overwrite: bool = False,
    ) -> "ExportReport":
        """Write a label for every image, with its source and confidence."""
        from handful.project import exporting

        notes = scanning.refresh(self.space, self.progress)
        return exporting.export(
            self.space,
            self.learner,
            Path(out),
            format,
            include_predicted=include_predicted,
            overwrite=overwrite,
            notes=notes,
        )

    def train(
        self,
        out: PathLike,
        network: str | None = None,
        method: str = "auto",
        *,
        epochs: int | None = None,
        size: int | None = None,
        overwrite: bool = False,
    ) -> "TrainReport":
        """Write a model folder that needs no project, for `TrainedModel` or any ONNX runtime.

        Args:
            network: "lenet5", "vgg16" or a timm name, to train end to end. By default a small
                head is trained on the backbone.
            method: "auto" learns from the labels and the model's guesses for the rest;
                "triplet-al" and "open-set" follow the two papers.
            size: The side in pixels at which `network` sees images.
        """
        from handful.learning.distil import Recipe
        from handful.project import training

        if epochs is not None and epochs < 1:
            raise InputError(f"Training takes at least one epoch, not {epochs}.")
        recipe, target = Recipe(method, network, epochs), Path(out).expanduser()
        return training.train(
            self.space, self.learner(), target, recipe, size, overwrite, self.progress
        )

    @property
    def classes(self) -> list[str]:
        return list(self.space.history.classes().names.values())

    def rename_class(self, old: str, new: str) -> None:
        self.space.history.rename_class(old, new, self.who)

    def merge_classes(self, name: str, into: str) -> None:
        self.space.history.merge_classes(name, into, self.who)

    def undo(self) -> Action | None:
        """Reverse this person's last action, such as a whole import, and return it."""
        return self.space.history.undo(self.who)

    @property
    def exists(self) -> bool:
        return (self.state / FILE_NAME).exists()

    @cached_property
    def space(self) -> Workspace:
        """The open store. This and the two methods below serve the page, and may change."""
        if self.exists:
            return Workspace(self.folder, self.state)
        if not self.folder.is_dir():
            raise InputError(f"There is no folder {self.folder}. Check the path.")
        raise NotReadyError(
            f"{self.folder} has not been scanned: there is no project in {self.state}. "
            "Run `handful scan` on it first."
        )

    def embedded_images(self) -> EmbeddedImages:
        revision = self.space.catalogue.revision()
        if self._images is None or self._images[0] != revision:
            images = EmbeddedImages.load(self.space, self.device)
            if images.missing and self.space.scan_finished:  # the cache was damaged or deleted
                self.scan()
                revision = self.space.catalogue.revision()
                images = EmbeddedImages.load(self.space, self.device)
            self._images = revision, images
        return self._images[1]

    def learner(self, strategy: str = "auto", seed: int = 0) -> ProjectLearner:
        """A learner that knows the current labels."""
        images = self.embedded_images()
        key = self.space.history.revision(), strategy, seed
        if (
            self._learner is None
            or self._learner[0] != key
            or self._learner[1].images is not images
        ):
            self._learner = key, ProjectLearner(images, self.space.history.labels(), strategy, seed)
        return self._learner[1]


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        return "unknown"
