"""From files to features: the part of a scan that a cluster's workers can do."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.errors import ClusterError, WeightsError
from handful.features.backbone import Backbone, BackboneSpec
from handful.images.batches import batch_size_for, decode_batches
from handful.progress import Progress
from handful.project.catalogue import cache_keys, digest_of
from handful.workers.jobs import Job, PerWorker

_BATCHES_PER_CHUNK = 4  # whole batches, so that they are the same ones as on one machine


class File(NamedTuple):
    path: Path
    key: int
    """Of its content, in the feature cache."""


class Batch(NamedTuple):
    problems: dict[Path, str | None]
    """Every file, with the reason if it cannot be decoded."""
    vectors: NDArray[np.float16] | None
    """A row for each file without a problem."""
    with_more_frames: int


def embedding_job(
    folder: Path, spec: BackboneSpec, device: str | None, remote: bool
) -> Job[File, Batch]:
    backbone = PerWorker(partial(_load, spec, device))
    return Job(
        partial(_embed, backbone, spec.size, remote),
        chunk=_BATCHES_PER_CHUNK * batch_size_for(spec.size),
        reads=[folder, Path(spec.weights)] if spec.weights else [folder],
    )


def confirm_problems(batch: Batch, size: int) -> None:
    """A worker that lacks a decoder or loses its storage must not get a sound image set aside."""
    suspects = [path for path, problem in batch.problems.items() if problem]
    for [decoded] in decode_batches(suspects, size, 1):
        if decoded.problem is None:
            raise ClusterError(
                f"This machine can read {decoded.path}, but a worker cannot: "
                f"{batch.problems[decoded.path]}. Give every machine the same packages and "
                "storage, and scan again."
            )


def _load(spec: BackboneSpec, device: str | None, progress: Progress) -> Backbone:
    progress(f"Loading {spec.name}", 0, 0)
    return Backbone(spec, device)


def _embed(
    backbone: PerWorker[Backbone],
    size: int,
    remote: bool,
    files: Iterable[File],
    progress: Progress,
) -> Iterator[Batch]:
    paths = (_unchanged(file) if remote else file.path for file in files)
    for batch in decode_batches(paths, size, batch_size_for(size)):
        vectors = None
        if pixels := [item.pixels for item in batch if item.pixels is not None]:
            loaded = backbone.get(progress)
            vectors = loaded.embed(np.stack(pixels))
            if not np.isfinite(vectors).all():
                raise WeightsError(f"{loaded.spec.name} gives features that are not finite.")
        problems = {item.path: item.problem for item in batch}
        yield Batch(problems, vectors, sum(item.frames > 1 for item in batch))


def _unchanged(file: File) -> Path:
    """Another machine may have an empty mount point at the path, or an old copy."""
    with suppress(OSError):
        if cache_keys([digest_of(file.path)])[0] == file.key:
            return file.path
    raise ClusterError(
        f"{file.path} is missing or has other content. Put the images on storage that every "
        "machine of the cluster has at the same path, and scan again."
    )
