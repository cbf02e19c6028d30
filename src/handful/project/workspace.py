"""A project's parts, opened together: what each of its commands works on."""

from dataclasses import asdict
from pathlib import Path

from handful.errors import NotReadyError
from handful.features.backbone import BackboneSpec
from handful.features.cache import FeatureCache
from handful.project.catalogue import Catalogue
from handful.project.history import History
from handful.project.store import Store


class Workspace:
    def __init__(self, folder: Path, state: Path) -> None:
        self.folder = folder
        self.state = state
        self.store = Store(state)
        self.catalogue = Catalogue(self.store)
        self.history = History(self.store)

    @property
    def cache_folder(self) -> Path:
        """Holds only what can be made again."""
        return self.state / "cache"

    @property
    def backbone(self) -> BackboneSpec | None:
        stored = self.store.setting("backbone")
        return stored and BackboneSpec(**stored)

    def use_backbone(self, spec: BackboneSpec) -> None:
        if spec != self.backbone:
            with self.store.transaction():
                self.store.set_setting("backbone", asdict(spec))
                self.catalogue.touch()

    def required_backbone(self) -> BackboneSpec:
        if (spec := self.backbone) is None:
            raise NotReadyError(f"{self.folder} has no features yet. Run `handful scan` on it.")
        return spec

    def features(self, spec: BackboneSpec) -> FeatureCache:
        return FeatureCache(self.cache_folder / f"{spec.key}.features")

    @property
    def scan_finished(self) -> bool:
        """False while a scan runs, after one was interrupted, and once new files have been seen."""
        return bool(self.store.setting("scan finished", False))

    def set_scan_finished(self, finished: bool) -> None:
        if finished != self.scan_finished:
            self.store.set_setting("scan finished", finished)
