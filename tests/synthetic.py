"""Small labelled sets that a model can learn in a moment."""

import numpy as np

QUICK = {"epochs": 2, "min_steps": 40, "rate": 0.02}
"""Settings under which a head learns `blobs`."""


def blobs(n=240, classes=3, spread=1.0, seed=0, width=32):
    """Features round centres that do not depend on the seed. Labels cycle through the classes."""
    centres = np.random.default_rng(99).normal(size=(classes, width))
    labels = np.arange(n) % classes
    noise = np.random.default_rng(seed).normal(size=(n, width))
    return (centres[labels] + spread * noise).astype(np.float32), labels


def tinted_images(n=60, side=32, seed=0):
    """Noise with one colour raised; the colour is the label."""
    labels = np.arange(n) % 3
    images = np.random.default_rng(seed).integers(128, size=(n, side, side, 3), dtype=np.uint8)
    images[np.arange(n), :, :, labels] += 100
    return images, labels
