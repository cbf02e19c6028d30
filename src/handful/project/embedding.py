"""Give every image in the catalogue its features."""

import random
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from handful.errors import ProjectError, WeightsError
from handful.features.backbone import Backbone, BackboneSpec
from handful.features.cache import FeatureCache
from handful.images.batches import Decoded, batch_size_for, decode_batches
from handful.progress import Progress
from handful.project.catalogue import Catalogue, cache_keys
from handful.project.indexing import digest_chunks

_STAGE = "Embedding"


class Embedding:
    """One pass over the files whose features are missing.

    The order is random, so that whatever is ready at any moment is a fair sample. Files are read
    as they come up, so the first features appear within seconds however large the folder is.
    """

    def __init__(self, folder: Path, catalogue: Catalogue, features: FeatureCache) -> None:
        self._folder = folder
        self._catalogue = catalogue
        self._features = features
        self._keys: dict[Path, int] = {}
        self._done = 0
        self.embedded = 0
        self.with_more_frames = 0

    def run(
        self,
        spec: BackboneSpec,
        device: str | None,
        progress: Progress,
        on_start: Callable[[], None],
    ) -> None:
        """`on_start` is called once the backbone has proved to load, if it is needed at all."""

        @cache
        def backbone() -> Backbone:
            progress(f"Loading {spec.name}", 0, 0)
            loaded = Backbone(spec, device)
            on_start()
            return loaded

        taken = set(self._features.keys().tolist())
        digests = self._catalogue.digests()
        keys = dict(zip(digests, cache_keys(digests.values()).tolist(), strict=True))
        paths = [path for path, key in keys.items() if key not in taken]
        paths += self._catalogue.unhashed()
        random.Random(0).shuffle(paths)
        known_problems = self._catalogue.problems()
        wanted = self._new_images(paths, keys, taken)
        for batch in decode_batches(wanted, spec.size, batch_size_for(spec.size)):
            self._note_problems(batch, known_problems)
            if readable := [item for item in batch if item.pixels is not None]:
                self._store(readable, backbone())
            self._done += len(batch)
            progress(_STAGE, self._done, len(paths))
        if self.embedded:
            progress(_STAGE, len(paths), len(paths))
            self._catalogue.touch()

    def _new_images(
        self, paths: list[str], keys: dict[str, int], taken: set[int]
    ) -> Iterator[Path]:
        """One file for each image that is not in `taken`."""
        known = {path: keys[path] for path in paths if path in keys}
        yield from self._first_copies(known, taken)
        for _, digests in digest_chunks(self._folder, [p for p in paths if p not in keys]):
            self._catalogue.set_digests(digests)
            fresh = dict(zip(digests, cache_keys(digests.values()).tolist(), strict=True))
            yield from self._first_copies(fresh, taken)

    def _first_copies(self, keys: dict[str, int], taken: set[int]) -> Iterator[Path]:
        for path, key in keys.items():
            if key in taken:
                self._done += 1
            else:
                taken.add(key)
                self._keys[self._folder / path] = key
                yield self._folder / path

    def _note_problems(self, batch: list[Decoded], known: dict[str, str]) -> None:
        found = {item.path.relative_to(self._folder).as_posix(): item.problem for item in batch}
        if news := {path: why for path, why in found.items() if known.get(path) != why}:
            self._catalogue.set_problems(news)

    def _store(self, batch: list[Decoded], backbone: Backbone) -> None:
        vectors = backbone.embed(np.stack([item.pixels for item in batch]))  # type: ignore[misc]
        if not np.isfinite(vectors).all():
            raise WeightsError(f"{backbone.spec.name} gives features that are not finite.")
        try:
            self._features.add(np.array([self._keys.pop(item.path) for item in batch]), vectors)
        except OSError as error:
            raise ProjectError(
                f"Features cannot be saved in {self._features.path.parent}: {error.strerror}. "
                "Mend that and scan again; the scan goes on where it stopped."
            ) from error
        self.embedded += len(batch)
        self.with_more_frames += sum(item.frames > 1 for item in batch)
