"""Follow the scan with a pool that is ready to learn on."""

import numpy as np

from handful.features.backbone import BackboneSpec
from handful.features.pool import FeaturePool
from handful.project.background_scan import BackgroundScan
from handful.project.learning import EmbeddedImages
from handful.project.project import Project
from handful.project.worker import Worker

ENOUGH_TO_START = 200
"""Labelling starts when this many images have features, or all of them do."""

_SLOW_POOL = 20_000
_STAND_IN = 3_000


class Loader(Worker):
    """A pool's geometry can take minutes. It is made here, while people go on with the last one."""

    def __init__(self, project: Project, scan: BackgroundScan) -> None:
        super().__init__()
        self._project = project
        self._scan = scan
        self._loaded_at: tuple[int, int | None] | None = None
        self._backbone: BackboneSpec | None = None
        self.images: EmbeddedImages | None = None

    @property
    def is_behind(self) -> bool:
        """Whether there are features that `images` does not have yet."""
        return self._moment() != self._loaded_at and self.error is None

    def catch_up(self) -> None:
        moment = self._moment()
        if moment is None or moment == self._loaded_at or self._is_too_soon(moment[1]):
            return
        space = self._project.space
        backbone, images = space.backbone, EmbeddedImages.load(space, self._project.device)
        more_to_come = moment[1] is not None and images.missing
        is_known = self.images and backbone == self._backbone and _same(images, self.images)
        if not is_known and len(images.ids) >= (ENOUGH_TO_START if more_to_come else 1):
            if self.images is None and len(images.ids) > _SLOW_POOL:
                self._offer(_stand_in(images, list(space.history.labels())))
            self._offer(images)
            self._backbone = backbone
        self._loaded_at = moment

    def _moment(self) -> tuple[int, int | None] | None:
        """The catalogue's revision and the scan's progress; None until there are features."""
        if not self._project.exists or self._project.space.backbone is None:
            return None
        step = self._scan.step
        return self._project.space.catalogue.revision(), step.done if step else None

    def _is_too_soon(self, scanned: int | None) -> bool:
        """During a scan, wait for the pool to double, so that all loads cost as much as two."""
        if scanned is None or self._loaded_at is None or self.images is None:
            return False
        return scanned - (self._loaded_at[1] or 0) < len(self.images.ids)

    def _offer(self, images: EmbeddedImages) -> None:
        images.pool.geometry  # noqa: B018  (made on first use)
        self.images = images


def _same(images: EmbeddedImages, others: EmbeddedImages) -> bool:
    return np.array_equal(images.ids, others.ids) and np.array_equal(images.copies, others.copies)


def _stand_in(images: EmbeddedImages, labelled: list[int]) -> EmbeddedImages:
    """The labelled images and a sample of the rest."""
    drawn = np.random.default_rng(0).choice(len(images.ids), _STAND_IN, replace=False)
    rows = np.union1d(drawn, np.flatnonzero(np.isin(images.ids, labelled)))
    pool = FeaturePool(images.pool.unit[rows], images.pool.device)
    missing = images.missing + len(images.ids) - len(rows)
    return EmbeddedImages(pool, images.ids[rows], images.keys[rows], images.copies[rows], missing)
