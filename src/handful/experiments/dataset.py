"""A protocol's data: cut to size, mixed with foreign images, and embedded for a frozen trunk."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from handful.atomic import atomic_path
from handful.errors import InputError
from handful.experiments.protocol import Data, Start, count
from handful.experiments.reading import did_you_mean
from handful.experiments.sources import (
    TORCHVISION,
    UNKNOWN,
    Part,
    Source,
    holds_features,
    read_source,
)
from handful.features.backbone import Backbone, BackboneSpec
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool, Pool
from handful.labels import JUNK, Label
from handful.progress import Progress, silent

FOREIGN = -2
"""The label of an image from the other data set."""

_EMBEDDING_BATCH = 32
_HASHED_ROWS = 1024


class Split(NamedTuple):
    first: list[int]
    validation: list[int]


@dataclass(frozen=True)
class Dataset:
    source: Source
    """As it was read: its inputs are images even where a frozen trunk has embedded them."""
    inputs: NDArray[Any]
    """What the pool was made from."""
    pool: Pool
    test: Pool
    fingerprint: str

    @property
    def size(self) -> int:
        """What a share is a share of: the pool without its foreign images."""
        return int((self.source.pool.labels != FOREIGN).sum())

    @property
    def truth(self) -> list[Label | None]:
        special: dict[int, Label | None] = {FOREIGN: JUNK, UNKNOWN: None}
        return [special.get(label, label) for label in self.source.pool.labels.tolist()]

    def images(self, size: int | None) -> tuple[ImagePool, ImagePool]:
        """The pool and the test set as images, read at `size` if a trunk has embedded them."""
        pool = self.pool
        if isinstance(pool, ImagePool):
            return pool, pool.like(self.test)
        images = ImagePool(self.source.pool.inputs, size, pool.device)
        return images, images.like(self.source.test.inputs)

    def split(self, start: Start, seed: int) -> Split:
        """The same for every strategy. More first labels from one seed include fewer."""
        labels, n_classes = self.source.pool.labels, len(self.source.classes)
        if start.missing_classes >= n_classes:
            raise InputError(f"missing_classes must be below the {n_classes} classes of the data.")
        random = np.random.default_rng(seed)
        order = random.permutation(len(labels))
        missing = random.permutation(n_classes)[: start.missing_classes]
        n_validation = count(start.validation, self.size)
        validation, rest = np.split(order[labels[order] >= 0], [n_validation])
        rest = rest[~np.isin(labels[rest], missing)]
        if start.first_per_class:
            by_class = [rest[labels[rest] == label] for label in range(n_classes)]
            first = np.concatenate([rows[: start.first_per_class] for rows in by_class])
            n_first = len(first)
        else:
            first = rest[: (n_first := count(start.first, self.size))]
        if len(first) < n_first or not len(rest):
            raise InputError(
                f"The pool has {len(validation) + len(rest):,} labelled images to start from, too "
                f"few for first = {n_first:,} and validation = {n_validation:,}. Lower those."
            )
        return Split(first.tolist(), validation.tolist())


def trains_on_images(data: Data) -> bool:
    features = holds_features(data.source)
    if data.foreign and holds_features(data.foreign) != features:
        raise InputError(
            f"{data.source} and the foreign {data.foreign} must both hold images or both hold "
            "features. Set data.foreign to match."
        )
    return not features and data.backbone is None


def load_dataset(data: Data, device: str | None = None, progress: Progress = silent) -> Dataset:
    on_images = trains_on_images(data)
    root = Path(data.root).expanduser()
    source = _cut(read_source(data.source, root, data.unlabelled), data)
    if data.foreign:
        foreign = read_source(data.foreign, root).pool.inputs
        source = replace(source, pool=_mixed(source.pool, foreign, data))
    inputs = [source.pool.inputs, source.test.inputs]
    digests = [_digest(each) for each in (*source.pool, *source.test)]
    identity = f"{digests} {source.superclass} {data.size}"
    pool: Pool
    if on_images:
        pool = ImagePool(inputs[0], data.size, device, progress=progress)
    else:
        if inputs[0].ndim != 2:
            spec = BackboneSpec.of(data.backbone, data.size)
            identity += spec.key
            caches = [root / "features" / f"{spec.key}-{digest}.npy" for digest in digests[::2]]
            inputs = [
                embedded(images, spec, cache, device, progress)
                for images, cache in zip(inputs, caches, strict=True)
            ]
        pool = FeaturePool(inputs[0], device)
    return Dataset(source, inputs[0], pool, pool.like(inputs[1]), identity)


def paths_read(data: Data) -> list[Path]:
    """Where `load_dataset` finds its data, downloads and stored features."""
    sources = [source for source in (data.source, data.foreign) if source]
    paths = [data.root if source in TORCHVISION else source for source in sources]
    if data.backbone and not holds_features(data.source):
        paths.append(data.root)
    return [Path(path) for path in paths]


def _cut(source: Source, data: Data) -> Source:
    pool, test = source.pool, source.test.select(source.test.labels != UNKNOWN)
    if data.classes is not None:
        for name in data.classes:
            if name not in source.classes:
                raise InputError(
                    f"There is no class {name!r}. {did_you_mean(name, source.classes)}"
                )
        kept = sorted({source.classes.index(name) for name in data.classes})
        pool, test = (part.select(np.isin(part.labels, kept)) for part in (pool, test))
        pool, test = (Part(x, np.searchsorted(kept, labels)) for x, labels in (pool, test))
        superclass = source.superclass and [source.superclass[label] for label in kept]
        source = Source(pool, test, [source.classes[label] for label in kept], superclass)
    if len(pool.labels) == 0 or len(test.labels) == 0:
        raise InputError(f"{data.source} has too few labelled images for a pool and a test set.")
    return replace(source, pool=_at_most(pool, data.limit), test=_at_most(test, data.test_limit))


def _at_most(part: Part, limit: int | None) -> Part:
    """The first rows, unless they would miss a class, as in a set that is sorted by class."""
    if limit is None or set(part.labels[:limit].tolist()) >= set(part.labels.tolist()) - {UNKNOWN}:
        return part.select(slice(limit))
    return part.select(np.random.default_rng(0).permutation(len(part.labels))[:limit])


def _mixed(pool: Part, foreign: NDArray[Any], data: Data) -> Part:
    n = count(data.foreign_count, len(pool.labels))
    if n > len(foreign):
        raise InputError(
            f"{data.foreign} has {len(foreign):,} images. Lower foreign_count to that."
        )
    random = np.random.default_rng(0)
    own, foreign = pool.inputs, foreign[random.permutation(len(foreign))[:n]]
    if own.shape[1:] != foreign.shape[1:]:
        if own.ndim == 2:
            raise InputError(
                f"The foreign features have {foreign.shape[1]} columns, but the pool's have "
                f"{own.shape[1]}. Embed both with one backbone."
            )
        images = ImagePool(own, data.size, "cpu")
        own, foreign = (x.pixels(x.rows).numpy() for x in (images, images.like(foreign)))
    whole = Part(np.concatenate([own, foreign]), np.append(pool.labels, np.full(n, FOREIGN)))
    # Shuffled, or ties between scores would be broken in favour of real images.
    return whole.select(random.permutation(len(whole.labels)))


def embedded(
    images: NDArray[Any], spec: BackboneSpec, cache: Path, device: str | None, progress: Progress
) -> NDArray[np.float16]:
    """The features of an image array or of paths, kept in the file `cache`."""
    if not cache.exists():
        backbone = Backbone(spec, device)
        streamed = ImagePool(images, spec.size, "cpu", max_bytes=0)
        blocks = []
        for rows in torch.arange(len(images)).split(_EMBEDDING_BATCH):
            blocks.append(backbone.embed(streamed.pixels(rows).numpy()))
            progress("Embedding", int(rows[-1]) + 1, len(images))
        with atomic_path(cache) as draft:
            np.save(draft, np.concatenate(blocks))
    features: NDArray[np.float16] = np.load(cache)
    return features


def _digest(array: NDArray[Any]) -> str:
    digest = hashlib.sha256(str(array.shape).encode())
    if array.dtype == object:
        for path in array:
            status = path.stat()
            digest.update(f"{path.parts[-2:]} {status.st_size} {status.st_mtime_ns}".encode())
    else:
        for start in range(0, len(array), _HASHED_ROWS):
            digest.update(array[start : start + _HASHED_ROWS].tobytes())
    return digest.hexdigest()[:16]
