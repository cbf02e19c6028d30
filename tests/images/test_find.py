import os

import pytest
from PIL import Image

from handful.errors import InputError
from handful.images import kinds
from handful.images.find import IGNORE_MARKER, find_images


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(b"x")


def found(root):
    return find_images(root).paths


def test_lists_images_sorted_and_spelled_as_on_disk(tmp_path):
    names = ["b/IMG.JPG", "a #1 100%+.png", 'it\'s "x".webp', "猫/e\u0301.tif", "b.jpeg"]
    touch(tmp_path, *names, "notes.txt", "LICENSE")
    listing = find_images(tmp_path)
    assert listing.paths == sorted(names)
    assert listing.unread == {}
    path, size, changed_ns = listing.files[0]
    assert (size, changed_ns) == (1, (tmp_path / path).stat().st_ctime_ns)


def test_ignores_side_files_and_marked_folders(tmp_path):
    touch(tmp_path, "a.jpg", "._a.jpg", "__MACOSX/a.jpg", ".ipynb_checkpoints/a.jpg")
    touch(tmp_path, "@eaDir/a.jpg", f"out/{IGNORE_MARKER}", "out/cat/a.jpg")
    assert found(tmp_path) == ["a.jpg"]
    assert found(tmp_path / "out") == ["cat/a.jpg"]


def test_names_what_it_does_not_read(tmp_path):
    touch(tmp_path, "a.CR2", "a.JPG", "clip.mov", "more.zip")
    listing = find_images(tmp_path)
    assert listing.paths == ["a.JPG"]
    assert "RAW" in listing.unread["a.CR2"]
    assert "video" in listing.unread["clip.mov"]
    assert "unpack" in listing.unread["more.zip"]


def test_names_the_missing_extra(tmp_path, monkeypatch, request):
    monkeypatch.setattr(kinds, "find_spec", lambda module: None)
    kinds.why_not_read.cache_clear()
    request.addfinalizer(kinds.why_not_read.cache_clear)
    touch(tmp_path, "a.heic")
    (tmp_path / "IM0001").write_bytes(bytes(128) + b"DICM")
    unread = find_images(tmp_path).unread
    assert "handful[heic]" in unread["a.heic"]
    assert "handful[dicom]" in unread["IM0001"]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF"])
def test_finds_an_image_without_a_known_extension(tmp_path, format):
    for name in ("download", "photo.jpg?w=640"):
        Image.new("RGB", (8, 8)).save(tmp_path / name, format)
    assert found(tmp_path) == ["download", "photo.jpg?w=640"]


def test_links_count_under_their_own_path_and_loops_end(tmp_path):
    root = tmp_path / "root"
    touch(tmp_path, "root/real/a.jpg", "outside/b.jpg", "beside.jpg")
    (root / "link.jpg").symlink_to(tmp_path / "outside/b.jpg")
    (root / "more").symlink_to(tmp_path / "outside")
    (root / "real/loop").symlink_to(root)
    (root / "up").symlink_to("..")
    (tmp_path / "outside/back").symlink_to(root)
    (root / "dead.jpg").symlink_to("nowhere")
    (root / "self.jpg").symlink_to("self.jpg")
    os.mkfifo(root / "pipe.jpg")
    assert found(root) == ["link.jpg", "more/b.jpg", "real/a.jpg"]
    assert set(find_images(root).unread) == {"dead.jpg", "self.jpg"}


def test_folders_that_all_link_to_one_another_are_not_walked_in_every_order(tmp_path):
    touch(tmp_path, *(f"{number}/a.jpg" for number in range(12)))
    for one in range(12):
        for other in range(12):
            (tmp_path / f"{one}/to{other}").symlink_to(tmp_path / str(other))
    assert 12 <= len(found(tmp_path)) <= 12 * 12


def test_a_name_that_is_not_utf8_is_reported_printably(tmp_path):
    touch(tmp_path, os.fsdecode(b"caf\xe9.jpg"))
    listing = find_images(tmp_path)
    assert listing.files == []
    assert "rename" in listing.unread["caf\\xe9.jpg"]


def test_an_unreadable_folder_is_reported_and_the_rest_is_listed(tmp_path, monkeypatch):
    touch(tmp_path, "locked/a.jpg", "b.jpg")
    scandir = os.scandir

    def refusing(path):
        if path.name == "locked":  # a mode of 0 would not stop root
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert found(tmp_path) == ["b.jpg"]
    assert "Permission denied" in find_images(tmp_path).unread["locked/"]


def test_the_root_must_be_a_folder(tmp_path):
    touch(tmp_path, "a.jpg")
    with pytest.raises(InputError, match="does not exist"):
        find_images(tmp_path / "missing")
    with pytest.raises(InputError, match="not a folder"):
        find_images(tmp_path / "a.jpg")
