"""`train`: a self-contained model folder from a project."""

import logging
import shutil
import statistics
import warnings
from dataclasses import dataclass
from pathlib import Path

import onnx
import safetensors.torch
import torch

from handful.atomic import atomic_path
from handful.errors import InputError, NotReadyError, UnreadableImageError
from handful.features.backbone import Backbone
from handful.features.image_pool import ImagePool
from handful.images.decode import image_size
from handful.images.find import IGNORE_MARKER
from handful.learning.distil import Recipe, check_method, distil
from handful.models import trainer
from handful.models.networks import FROM_SCRATCH, check_network
from handful.models.portable import PortableClassifier
from handful.progress import Progress
from handful.project.learning import ProjectLearner
from handful.project.model_card import CARD, ONNX, WEIGHTS, ModelCard
from handful.project.workspace import Workspace

_SIDES = range(32, 225)


@dataclass(frozen=True)
class TrainReport:
    path: Path
    card: ModelCard

    def __str__(self) -> str:
        card = self.card
        return (
            f"Wrote a model of {len(card.classes)} classes to {self.path}, from "
            f"{card.human_labels:,} labels on {card.images:,} images."
        )


def train(
    space: Workspace,
    learner: ProjectLearner,
    out: Path,
    recipe: Recipe,
    size: int | None,
    overwrite: bool,
    progress: Progress,
) -> TrainReport:
    check_method(recipe.method)
    _check_target(out, overwrite)
    if not learner.can_guess:
        raise NotReadyError("A model needs examples of two classes or more. Label some first.")
    if recipe.network is None:
        if size is not None:
            raise InputError("A head sees images at its backbone's size. Name a network too.")
        spec, features = space.required_backbone(), learner.images.pool
        trunk, size, backbone = spec.name, spec.size, Backbone(spec, "cpu").network
        with trainer.reporting(progress):
            head = distil(learner.learner, features, recipe)
        classifier, floor = PortableClassifier.on_backbone(backbone, features, head)
    else:
        check_network(trunk := recipe.network, on_images=True)
        path_of = space.catalogue.first_paths(ids := learner.images.ids.tolist())
        paths = [space.folder / path_of[image] for image in ids]
        size = size or (_SIDES[0] if trunk in FROM_SCRATCH else _usual_side(paths))
        images = ImagePool(paths, size, learner.images.pool.device, progress=progress)
        with trainer.reporting(progress):
            layers = distil(learner.learner, images, recipe)
        classifier, floor = PortableClassifier.end_to_end(layers, images)

    classes = space.history.classes()
    card = ModelCard(
        classes=[classes.name(class_id) for class_id in learner.class_ids.tolist()],
        size=size,
        unfamiliar_below=floor,
        trunk=trunk,
        method=recipe.method,
        human_labels=len(learner.learner.answers),
        images=len(learner.images.ids),
    )
    progress("Writing the model", 0, 0)
    with atomic_path(out) as draft:
        _write(classifier, card, draft)
        if out.exists():
            shutil.rmtree(out)
    return TrainReport(out, card)


def _check_target(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    ours = {CARD, ONNX, WEIGHTS, IGNORE_MARKER}
    if not out.is_dir() or {path.name for path in out.iterdir()} - {".DS_Store"} != ours:
        raise InputError(f"{out} exists and is not just a model. Give a new or empty folder.")
    if not overwrite:
        raise InputError(f"{out} holds a model already. Give a new folder, or --overwrite.")


def _usual_side(paths: list[Path]) -> int:
    """Enlarging small images would only slow the training."""
    try:
        sides = [min(image_size(path)) for path in paths[:: max(len(paths) // 50, 1)]]
    except UnreadableImageError as error:
        raise InputError(f"An image can no longer be read ({error}). Scan again.") from error
    return min(max(statistics.median_low(sides), _SIDES[0]), _SIDES[-1])


def _write(classifier: PortableClassifier, card: ModelCard, folder: Path) -> None:
    folder.mkdir()
    (folder / IGNORE_MARKER).touch()
    (folder / CARD).write_text(card.to_json(), encoding="utf-8")
    weights = {name: tensor.contiguous() for name, tensor in classifier.state_dict().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's notes are about torch itself
        program = torch.onnx.export(
            classifier,
            (torch.zeros(2, card.size, card.size, 3, dtype=torch.uint8),),
            input_names=["images"],
            output_names=["probabilities", "familiarity"],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this computer's paths in them
    program.model.metadata_props["handful"] = card.to_json()
    onnx.save(program.model_proto, folder / ONNX)
