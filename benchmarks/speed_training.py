"""Training VGG16 at batch 128: the trainer, with each acceleration, beside a plain DataLoader loop.

    python benchmarks/speed_training.py                                      # CIFAR-10, for a GPU
    python benchmarks/speed_training.py --limit 256 --epochs 2 --device cpu  # only to see it run

Every row has the same network, first weights, optimiser, schedule and augmentation. The first epoch
holds the compiling and the recording, so it is timed apart, and the rate is that of the others.
"""

import argparse
import math
import os
import time
from functools import partial

import torch
import torch.nn.functional as F
from PIL import Image
from processes import print_table
from torchvision import transforms

from handful.experiments.dataset import load_dataset
from handful.experiments.protocol import Data
from handful.features.backbone import has_bfloat16
from handful.models.networks import build_trunk
from handful.models.student import Student
from handful.models.trainer import reporting, seeded

RATE, SEED = 1e-3, 0
ACCELERATIONS = [
    (),
    ("bfloat16",),
    ("bfloat16", "compile"),
    ("bfloat16", "cuda_graph"),
    ("bfloat16", "compile", "cuda_graph"),
]


class Augmented(torch.utils.data.Dataset):
    """Serves images as torchvision's own CIFAR-10 does."""

    def __init__(self, pixels, labels, shift):
        self.pixels, self.labels, side = pixels, labels, pixels.shape[1]
        crop = transforms.RandomCrop(side, round(shift * side))
        self.transform = transforms.Compose(
            [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor()]
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.pixels[row])), self.labels[row]


def plain_loop(student, data, tick, workers):
    """With torch's defaults. Returns the images in an epoch."""
    pool, on_gpu = data.pool, data.pool.device.type == "cuda"
    images = Augmented(pool.pixels(pool.rows).cpu().numpy(), data.source.pool.labels, student.shift)
    batches = torch.utils.data.DataLoader(
        images,
        student.batch_size,
        shuffle=True,
        drop_last=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=on_gpu,
    )
    with seeded(SEED, pool.device):
        trunk = build_trunk("vgg16", pool, dropout=student.dropout)
        net = student.net = student.build(trunk, pool, len(data.source.classes))
        net.to(pool.device).train()
        optimizer = torch.optim.Adam(net.parameters(), RATE, weight_decay=student.weight_decay)
        steps = student.epochs * len(batches)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for _ in range(student.epochs):
            for batch in batches:
                inputs, targets = (x.to(pool.device, non_blocking=True) for x in batch)
                optimizer.zero_grad()
                F.cross_entropy(net["head"](net["trunk"](inputs)), targets).backward()
                optimizer.step()
                schedule.step()
            tick()
    return len(batches) * student.batch_size


def trainer(student, data, tick):
    pool = data.pool
    labels = torch.as_tensor(data.source.pool.labels, device=pool.device)
    with reporting(tick):
        student.fit_targets(pool, pool.rows, labels, len(data.source.classes), SEED)
    return math.ceil(len(pool) / student.batch_size) * student.batch_size


def measure(fit, data, epochs, accelerations=()):
    """Images a second, seconds in the first epoch, and test accuracy in percent."""
    settings = dict.fromkeys(accelerations, True)
    student = Student(network="vgg16", epochs=epochs, min_steps=0, flip=True, rate=RATE, **settings)
    times = [time.perf_counter()]

    def tick(*_):
        if data.pool.device.type == "cuda":
            torch.cuda.synchronize(data.pool.device)
        times.append(time.perf_counter())

    torch.compiler.reset()
    images = fit(student, data, tick)
    predicted = student.probabilities(data.test, data.test.rows).argmax(dim=1).cpu().numpy()
    accuracy = 100 * (predicted == data.source.test.labels).mean()
    return images * (epochs - 1) / (times[-1] - times[1]), times[1] - times[0], accuracy


def rows(data, epochs, workers):
    device = data.pool.device
    usable = {
        "bfloat16": has_bfloat16(device),
        "compile": True,
        "cuda_graph": device.type == "cuda",
    }

    def row(name, rate, first, accuracy):
        return [name, f"{rate:,.0f}", f"{rate / plain[0]:.1f}x", f"{first:.1f}", f"{accuracy:.1f}"]

    plain = measure(partial(plain_loop, workers=workers), data, epochs)
    yield row(f"DataLoader with {workers} workers, float32", *plain)
    for names in dict.fromkeys(tuple(filter(usable.get, each)) for each in ACCELERATIONS):
        yield row(" + ".join(["trainer", *names]), *measure(trainer, data, epochs, names))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", default="cifar10", help="a source of images, as in a protocol")
    parser.add_argument("--limit", type=int, help="of images to train on, and of those to test on")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--workers", type=int, default=min(os.cpu_count(), 12))
    parser.add_argument("--device")
    given = parser.parse_args()
    source = Data(source=given.data, size=32, limit=given.limit, test_limit=given.limit)
    data = load_dataset(source, given.device)
    if given.epochs < 2 or len(data.pool) < Student.batch_size:
        parser.error(f"it takes at least 2 epochs and {Student.batch_size} images")
    device = data.pool.device
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{len(data.pool):,} images, {given.epochs} epochs, {name}, torch {torch.__version__}\n")
    header = ["loop", "images/s", "ratio", "first epoch, s", "test accuracy"]
    print_table(header, rows(data, given.epochs, given.workers))


if __name__ == "__main__":
    main()
