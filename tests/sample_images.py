"""Tiny images, and projects over them that need no download."""

import csv
import zlib

import numpy as np
from PIL import Image

from handful import Project


def draw(path, seed):
    """Save an image that only `seed` gives: a reddish one for even seeds, else a bluish one."""
    pixels = np.random.default_rng(seed).integers(0, 128, (8, 12, 3), dtype=np.uint8)
    pixels[..., 2 * (seed % 2)] += 127
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "PNG")


def make_project(parent, paths):
    """A scanned project in `parent/photos`, whose images are reddish and bluish in turn."""
    for number, path in enumerate(paths):
        draw(parent / "photos" / path, 2 * zlib.crc32(path.encode()) + number % 2)
    project = Project(parent / "photos", who="test")
    project.scan(backbone="pixels")
    return project


def human_labels(project):
    """The label that a person gave, by path."""
    labels, classes = project.space.history.labels(), project.space.history.classes()
    files = project.space.catalogue.files()
    return {path: classes.name(labels[image]) for path, image in files.items() if image in labels}


def read_rows(sheet):
    with sheet.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(sheet, rows):
    with sheet.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return sheet
