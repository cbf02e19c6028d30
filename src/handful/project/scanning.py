"""`scan`: take in the folder as it is now, and embed what is new."""

from dataclasses import dataclass
from pathlib import Path

from handful.errors import InputError
from handful.features.backbone import BackboneSpec
from handful.images.find import Listing, find_images
from handful.progress import Progress
from handful.project import indexing
from handful.project.embedding import Embedding
from handful.project.workspace import Workspace
from handful.workers.jobs import Workers

_SHIFTED = "shifted paths"


@dataclass(frozen=True)
class ScanReport:
    files: int
    images: int
    """Identical files count as one image."""
    embedded: int
    new: int
    moved: int
    removed: int
    lost_labels: dict[str, str]
    """The label that each replaced file had. It comes back if the old content does."""
    problems: dict[str, str]
    """The files that are not used, each with the reason."""
    with_more_frames: int
    """Files embedded in this scan of which only the first frame or page is used."""


def list_images(folder: Path, state: Path) -> Listing:
    """The folder's images, of which there must be some."""
    listing = find_images(folder)
    if state.resolve().is_relative_to(folder.resolve()):
        inside = state.resolve().relative_to(folder.resolve()).as_posix() + "/"
        listing.files = [file for file in listing.files if not file[0].startswith(inside)]
    if not listing.files:
        raise _no_images(folder, listing.unread)
    return listing


def choose_backbone(
    stored: BackboneSpec | None, name: str | None, size: int | None, weights: Path | None
) -> BackboneSpec:
    """What was asked for; the project's own backbone fills in whatever was not."""
    if stored is None or name not in (None, stored.name):
        return BackboneSpec.of(name, size, weights)
    if size is None and weights is None:
        return stored
    kept_weights = Path(stored.weights) if stored.weights else None
    return BackboneSpec.of(stored.name, size or stored.size, weights or kept_weights)


def scan(
    space: Workspace,
    listing: Listing,
    spec: BackboneSpec,
    device: str | None,
    workers: Workers,
    progress: Progress,
) -> ScanReport:
    changes = _take_in(space, listing, progress)
    if space.catalogue.unhashed():
        space.set_scan_finished(False)

    def start() -> None:
        space.use_backbone(spec)
        space.set_scan_finished(False)

    embedding = Embedding(space.folder, space.catalogue, space.features(spec))
    embedding.run(spec, device, workers, progress, on_start=start)
    unopened = dict.fromkeys(space.catalogue.unhashed(), "the file cannot be opened")
    space.catalogue.set_unread(listing.unread | unopened)
    images, problems = space.catalogue.images(), space.catalogue.problems()
    if len(images.ids) == 0:
        raise _no_images(space.folder, problems)
    space.use_backbone(spec)
    space.set_scan_finished(True)
    lost = lost_labels(space)
    space.store.write("DELETE FROM settings WHERE key = ?", _SHIFTED)
    return ScanReport(
        files=int(images.copies.sum()),
        images=len(images.ids),
        embedded=embedding.embedded,
        new=changes.new,
        moved=changes.moved,
        removed=len(changes.gone) - changes.moved,
        lost_labels=lost,
        problems=problems,
        with_more_frames=embedding.with_more_frames,
    )


def refresh(space: Workspace, progress: Progress) -> list[str]:
    """Match paths to content again without embedding, and return what the user should know."""
    try:
        listing = list_images(space.folder, space.state)
    except InputError:
        return [f"{space.folder} holds no images now, so this uses the files of the last scan."]
    known = space.catalogue.revision()
    changes = _take_in(space, listing, progress)
    indexing.read_the_rest(space.folder, space.catalogue, progress)
    if space.catalogue.revision() != known and (changes.new or changes.replaced):
        space.set_scan_finished(False)
    return [
        f"{path} has been replaced, so it no longer has the label {label!r}."
        for path, label in lost_labels(space).items()
    ]


def shifted_paths(space: Workspace) -> dict[str, int | None]:
    """The paths gone or replaced since the last scan, with each replaced one's old image."""
    return dict(space.store.setting(_SHIFTED, {}))


def lost_labels(space: Workspace) -> dict[str, str]:
    """The labels that files have lost by being replaced since the last scan."""
    if not (shifted := shifted_paths(space)):
        return {}
    labels, classes = space.history.labels(), space.history.classes()
    return {path: classes.name(labels[old]) for path, old in shifted.items() if old in labels}


def _take_in(space: Workspace, listing: Listing, progress: Progress) -> indexing.Changes:
    """Any command may be the first to see a change, so it is kept until a scan has reported it."""
    changes = indexing.take_in(listing, space.folder, space.catalogue, progress)
    if changes.gone or changes.replaced:
        shifted = dict.fromkeys(changes.gone) | changes.replaced | shifted_paths(space)
        space.store.set_setting(_SHIFTED, shifted)
    return changes


def _no_images(folder: Path, problems: dict[str, str]) -> InputError:
    examples = "".join(f"\n  {path}: {why}" for path, why in list(problems.items())[:5])
    return InputError(
        f"{folder} holds no images that can be read. Give a folder with images in it or below it."
        + examples
    )
