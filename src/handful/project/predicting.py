"""`predict`: label images with a model folder alone. Neither a project nor torch is needed."""

import os
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from handful.errors import InputError
from handful.images.batches import batch_size_for, decode_batches
from handful.images.find import find_images
from handful.project.model_card import ONNX, ModelCard

UNCERTAIN_BELOW = 0.7


class Prediction(NamedTuple):
    path: str
    label: str | None
    confidence: float | None
    flag: Literal["unfamiliar", "uncertain", "unreadable"] | None = None
    """Why a person should look."""
    problem: str | None = None
    """Why an unreadable file has no label."""


class TrainedModel:
    """A folder that `handful train` wrote."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        import onnxruntime

        folder = Path(folder).expanduser()
        self.card = ModelCard.read(folder)
        available = onnxruntime.get_available_providers()
        providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in available]
        try:
            self._session = onnxruntime.InferenceSession(folder / ONNX, providers=providers)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{folder / ONNX} cannot be loaded. Train the model again.") from error

    def predict(
        self, images: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    ) -> Iterator[Prediction]:
        """Predictions in order, for a file, a folder, or any stream of either.

        The images of a single folder are named relative to it, and all others as they were given.
        """
        if isinstance(images, str | os.PathLike):
            files = _files(Path(images), relative=True)
        else:
            files = (file for given in images for file in _files(Path(given), relative=False))
        for_names, for_paths = tee(files)
        paths = (path for _, path in for_paths)
        for batch in decode_batches(paths, self.card.size, batch_size_for(self.card.size)):
            pixels = [item.pixels for item in batch if item.pixels is not None]
            outputs = self._session.run(None, {"images": np.stack(pixels)}) if pixels else ((), ())
            results = zip(*outputs, strict=True)
            for item in batch:
                name, _ = next(for_names)
                if item.pixels is None:
                    yield Prediction(name, None, None, "unreadable", item.problem)
                else:
                    yield self._prediction(name, *next(results))

    def _prediction(self, name: str, probabilities: np.ndarray, familiarity: float) -> Prediction:
        label, confidence = self.card.classes[probabilities.argmax()], float(probabilities.max())
        if familiarity < self.card.unfamiliar_below:
            return Prediction(name, label, confidence, "unfamiliar")
        return Prediction(
            name, label, confidence, "uncertain" if confidence < UNCERTAIN_BELOW else None
        )


def _files(given: Path, relative: bool) -> Iterator[tuple[str, Path]]:
    """Each file's name in the output, and its path."""
    if not given.is_dir():
        if relative and not given.exists():
            raise InputError(f"There is no file or folder {given}. Check the path.")
        yield given.as_posix(), given
        return
    listing = find_images(given)
    if relative and not listing.files:
        raise InputError(f"{given} holds no images that can be read.")
    for name in sorted([*listing.paths, *listing.unread]):
        yield name if relative else (given / name).as_posix(), given / name
