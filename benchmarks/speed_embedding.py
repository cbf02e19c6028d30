"""Embedding from files on the CPU: `scan` beside timm in float32 behind a DataLoader.

Both are timed from the paths to the features, less the time that timm takes to load the network.
They take turns, and each figure is a median of three. For accuracy, see embedding_accuracy.py.
"""

import argparse
import os
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from processes import DATA, print_table, seconds
from torchvision.datasets import ImageFolder

import handful
from handful.features.backbone import DEFAULT_BACKBONE, Backbone, BackboneSpec

SIDE, LARGE_SIZE = 224, (4000, 3000)
SMALL_FILES, LARGE_FILES, RUNS = 320, 160, 3


def peer(folder):
    network = timm.create_model(DEFAULT_BACKBONE, pretrained=True, num_classes=0, img_size=SIDE)
    config = timm.data.resolve_data_config({"input_size": (3, SIDE, SIDE)}, model=network.eval())
    files = ImageFolder(folder, timm.data.create_transform(**config))
    batches = torch.utils.data.DataLoader(files, 16, num_workers=os.cpu_count())
    with torch.inference_mode():
        return seconds(lambda: [network(images) for images, _ in batches])


def ours(folder):
    loading = seconds(lambda: Backbone(BackboneSpec.of(), "cpu"))
    with tempfile.TemporaryDirectory() as state:
        return seconds(handful.Project(folder, state, device="cpu").scan) - loading


def row(name, folder):
    times = np.median([(peer(folder), ours(folder)) for _ in range(RUNS)], axis=0)
    rates = len(list(folder.glob("*/*"))) / times
    return [name, *(f"{rate:.1f}" for rate in rates), f"{rates[1] / rates[0]:.1f}x"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=DATA / "images" / "eurosat")
    files = random.Random(0).sample(sorted(parser.parse_args().images.glob("*/*")), SMALL_FILES)
    with tempfile.TemporaryDirectory() as place:
        small, large = Path(place, "small", "any"), Path(place, "large", "any")
        for folder in small, large:
            folder.mkdir(parents=True)
        for file in files:
            shutil.copy(file, small)
        grain = np.random.default_rng(0).integers(12, size=(*LARGE_SIZE[::-1], 1), dtype=np.uint8)
        for file in files[:LARGE_FILES]:  # with grain, a file is as large as a camera's
            pixels = np.asarray(Image.open(file).resize(LARGE_SIZE)).clip(max=240) + grain
            Image.fromarray(pixels).save(large / file.name, quality=90)
        rows = map(row, ("64 px", "12 megapixels"), (small.parent, large.parent))
        print_table(["files", "timm, images/s", "handful", "ratio"], rows)


if __name__ == "__main__":
    main()
