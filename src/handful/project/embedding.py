"""Give every image in the catalogue its features."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handful.errors import ProjectError
from handful.features.backbone import BackboneSpec
from handful.features.cache import FeatureCache
from handful.progress import Progress
from handful.project.catalogue import Catalogue, cache_keys
from handful.project.file_features import Batch, File, confirm_problems, embedding_job
from handful.project.indexing import digest_chunks
from handful.workers.jobs import Workers

_STAGE = "Embedding"


class Embedding:
    """One pass over the files whose features are missing.

    The order is random, so that whatever is ready at any moment is a fair sample. Files are read
    as they come up, so the first features appear within seconds however large the folder is.
    Wherever the workers are, only this process writes to the catalogue and the cache.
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
        workers: Workers,
        progress: Progress,
        on_start: Callable[[], None],
    ) -> None:
        """`on_start` is called once the backbone has proved to load, if it is needed at all."""
        keys = self._without_features()
        unread = self._catalogue.unhashed()
        # Only a file that has not been read can turn out to be a copy.
        taken = set(self._features.keys().tolist()) if unread else set()
        paths = sorted([*keys, *unread])
        random.Random(0).shuffle(paths)
        known_problems = self._catalogue.problems()
        wanted = self._new_images(paths, keys, taken)
        job = embedding_job(self._folder, spec, device, workers.are_remote)
        with closing(workers.map(job, wanted, progress)) as batches:
            for batch in batches:
                if workers.are_remote:
                    confirm_problems(batch, spec.size)
                self._note_problems(batch, known_problems)
                if batch.vectors is not None:
                    if not self.embedded:
                        on_start()
                    self._store(batch, batch.vectors)
                self._done += len(batch.problems)
                progress(_STAGE, self._done, len(paths))
        if self.embedded:
            progress(_STAGE, len(paths), len(paths))
            self._catalogue.touch()

    def _without_features(self) -> dict[str, int]:
        """A path and the key of each such image. One that could not be decoded is tried again."""
        ids, keys, _ = self._catalogue.images(undecodable_too=True)
        missing = self._features.find(keys) < 0
        key_of = dict(zip(ids[missing].tolist(), keys[missing].tolist(), strict=True))
        paths = self._catalogue.first_paths(list(key_of))
        return {path: key_of[image] for image, path in paths.items()}

    def _new_images(
        self, paths: list[str], keys: dict[str, int], taken: set[int]
    ) -> Iterator[File]:
        """One file for each image that is not in `taken`."""
        known = {path: keys[path] for path in paths if path in keys}
        yield from self._first_copies(known, taken)
        for _, digests in digest_chunks(self._folder, [p for p in paths if p not in keys]):
            self._catalogue.set_digests(digests)
            fresh = dict(zip(digests, cache_keys(digests.values()).tolist(), strict=True))
            yield from self._first_copies(fresh, taken)

    def _first_copies(self, keys: dict[str, int], taken: set[int]) -> Iterator[File]:
        for path, key in keys.items():
            if key in taken:
                self._done += 1
            else:
                taken.add(key)
                self._keys[self._folder / path] = key
                yield File(self._folder / path, key)

    def _note_problems(self, batch: Batch, known: dict[str, str]) -> None:
        found = {p.relative_to(self._folder).as_posix(): why for p, why in batch.problems.items()}
        if news := {path: why for path, why in found.items() if known.get(path) != why}:
            self._catalogue.set_problems(news)

    def _store(self, batch: Batch, vectors: NDArray[np.float16]) -> None:
        keys = [self._keys.pop(path) for path, why in batch.problems.items() if why is None]
        try:
            self._features.add(np.array(keys), vectors)
        except OSError as error:
            raise ProjectError(
                f"Features cannot be saved in {self._features.path.parent}: {error.strerror}. "
                "Mend that and scan again; the scan goes on where it stopped."
            ) from error
        self.embedded += len(keys)
        self.with_more_frames += batch.with_more_frames
