import numpy as np
import pytest
import torch
from PIL import Image
from synthetic import tinted_images

from handful.errors import InputError
from handful.features.image_pool import ImagePool


@pytest.fixture
def images():
    return tinted_images(7, side=8)[0]


def saved(images, folder):
    paths = [folder / f"{index}.png" for index in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    return paths


@pytest.mark.parametrize("max_bytes", [0, 2**20])
@pytest.mark.parametrize("form", ["array", "memory map", "paths", "strings"])
def test_every_source_gives_the_same_floats(images, tmp_path, form, max_bytes):
    np.save(tmp_path / "images.npy", images)
    paths = saved(images, tmp_path)
    source = {
        "array": images,
        "memory map": np.load(tmp_path / "images.npy", mmap_mode="r"),
        "paths": paths,
        "strings": np.array([str(path) for path in paths]),
    }[form]
    pool = ImagePool(source, 8, max_bytes=max_bytes)
    expected = torch.tensor(images[[5, 0, 5]]).permute(0, 3, 1, 2) / 255
    assert torch.equal(pool.take(torch.tensor([5, 0, 5])).cpu(), expected)
    assert pool.take(pool.rows[:0]).shape == (0, 3, 8, 8)


def test_a_streamed_pool_opens_only_the_files_asked_for(images, tmp_path):
    paths = saved(images, tmp_path)
    paths[3].write_text("not an image")
    pool = ImagePool(paths, 8, max_bytes=0)
    assert len(pool.take(torch.tensor([0, 1]))) == 2
    with pytest.raises(InputError, match=r"3\.png cannot be used"):
        pool.take(torch.tensor([3]))


def test_other_images_are_prepared_as_the_pool_was(images):
    grey = np.full((2, 20, 30), 51, dtype=np.uint8)
    pool = ImagePool(images)
    longer = pool.extended(grey)
    assert torch.equal(longer.take(pool.rows), pool.take(pool.rows))
    assert torch.allclose(longer.take(longer.rows[7:]).cpu(), torch.full((2, 3, 8, 8), 0.2))


@pytest.mark.parametrize(
    "bad", [np.zeros((2, 8, 8, 3)), np.zeros((2, 3, 8, 8), np.uint8), np.zeros((2, 8)), "photos"]
)
def test_what_is_not_images_is_refused(bad):
    with pytest.raises(InputError):
        ImagePool(bad)
