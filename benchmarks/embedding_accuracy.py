"""What the CPU's 8-bit backbone costs in accuracy, alone and in one pool with a GPU's features.

    python benchmarks/embedding_accuracy.py FOLDER ...   # each a folder of class folders

A GPU computes in bfloat16; without one, the CPU does so in its place. Accuracy is on the unlabelled
images, as a mean over sets of random labels that are the same for every kind of features.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from processes import DATA, print_table

import handful
from handful.features.backbone import Backbone, BackboneSpec
from handful.features.pool import FeaturePool
from handful.images.batches import decode_batches

DRAWS = 30
SETTINGS = {"`auto`, 100 labels": ("auto", 100), "logistic regression, 1,000": ("random", 1_000)}


def embed(files):
    cpu, best = Backbone(spec := BackboneSpec.of(), "cpu"), Backbone(spec)
    parts = []
    for batch in decode_batches(files, spec.size, 16):
        pixels = np.stack([item.pixels for item in batch])
        images = torch.tensor(pixels, device=best.device).permute(0, 3, 1, 2) / 255
        exact = best.network(images)
        with torch.autocast(best.device.type, torch.bfloat16):
            rounded = best.network(images).float()
        parts.append([exact.cpu(), cpu.embed(pixels), rounded.cpu()])
    exact, integer, rounded = map(np.concatenate, zip(*parts, strict=True))
    either = np.where(np.random.default_rng(0).random((len(files), 1)) < 0.5, integer, rounded)
    return exact, integer, either


def accuracy(features, labels, strategy, n_labels):
    pool, scores = FeaturePool(features), []
    for seed in range(DRAWS):
        taught, rest = np.split(np.random.default_rng(seed).permutation(len(labels)), [n_labels])
        learner = handful.ActiveLearner(pool, strategy, seed)
        learner.teach(taught, labels[taught])
        scores.append(np.mean(learner.predict()[rest] == labels[rest]))
    return f"{100 * np.mean(scores):.1f}"


def rows(folders):
    for folder in folders:
        files = sorted(folder.glob("*/*.jpg"))
        kinds, labels = embed(files), np.array([file.parent.name for file in files])
        for name, setting in SETTINGS.items():
            yield [folder.name, name, *(accuracy(x, labels, *setting) for x in kinds)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[DATA / "images" / "eurosat"])
    header = ["images", "model", "float32", "8 bits", "half 8 bits, half bfloat16"]
    print_table(header, rows(parser.parse_args().folders))
