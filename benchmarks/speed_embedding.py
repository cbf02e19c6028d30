"""Embedding from files on the CPU: `scan` beside timm in float32 behind a DataLoader.

Both are timed from the paths to the features, less the time to load the network. Accuracy is the
cross-validated one of logistic regression on each side's features of the small images.
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from processes import DATA, print_table
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from torchvision.datasets import ImageFolder

import handful
from handful.features.backbone import DEFAULT_BACKBONE, Backbone, BackboneSpec
from handful.features.pool import FeaturePool

SIDE, LARGE_SIZE = 224, (4000, 3000)


def peer(folder):
    network = timm.create_model(
        DEFAULT_BACKBONE, pretrained=True, num_classes=0, img_size=SIDE
    ).eval()
    config = timm.data.resolve_data_config({"input_size": (3, SIDE, SIDE)}, model=network)
    start = time.perf_counter()
    files = ImageFolder(folder, timm.data.create_transform(**config))
    with torch.inference_mode():
        batches = torch.utils.data.DataLoader(files, 16, num_workers=os.cpu_count())
        features = torch.cat([network(images) for images, _ in batches])
    return time.perf_counter() - start, FeaturePool(features, "cpu").unit, files.targets


def ours(folder, state):
    start = time.perf_counter()
    Backbone(BackboneSpec.of(), "cpu")
    loaded = time.perf_counter()
    (project := handful.Project(folder, state, device="cpu")).scan()
    seconds = time.perf_counter() - loaded - (loaded - start)
    images = project.embedded_images()
    return seconds, images.pool.unit[
        list(images.rows(project.space.catalogue.files().values()).values())
    ]


def accuracy(features, labels):
    folds = RepeatedStratifiedKFold(n_repeats=4, random_state=0)
    return (
        f"{100 * cross_val_score(LogisticRegression(C=30), features, labels, cv=folds).mean():.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=DATA / "images" / "eurosat")
    files = random.Random(0).sample(sorted(parser.parse_args().images.glob("*/*")), 600)
    with tempfile.TemporaryDirectory() as place:
        small, large, rows = Path(place, "small"), Path(place, "large"), []
        for file in files:
            (small / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, small / file.parent.name)
        (large / "any").mkdir(parents=True)
        grain = np.random.default_rng(0).integers(12, size=(*LARGE_SIZE[::-1], 1), dtype=np.uint8)
        for file in files[:96]:  # with grain, a file is as large as a camera's
            pixels = np.asarray(Image.open(file).resize(LARGE_SIZE)).clip(max=240) + grain
            Image.fromarray(pixels).save(large / "any" / file.name, quality=90)
        for name, folder in (("64 px", small), ("12 megapixels", large)):
            their_time, their_features, labels = peer(folder)
            our_time, our_features = ours(folder, folder.with_suffix(".state"))
            rates = (f"{len(labels) / seconds:.1f}" for seconds in (their_time, our_time))
            scores = [
                accuracy(x, labels) if folder is small else ""
                for x in (their_features, our_features)
            ]
            rows.append([name, *rates, f"{their_time / our_time:.1f}x", *scores])
    print_table(["files", "timm, images/s", "handful", "ratio", "timm, accuracy", "handful"], rows)


if __name__ == "__main__":
    main()
