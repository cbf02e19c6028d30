import csv
import json

import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from synthetic import tinted_images
from typer.testing import CliRunner

from handful.cli import app
from handful.experiments.summary import estimate


def handful(*arguments):
    return CliRunner().invoke(app, ["experiment", *map(str, arguments)], catch_exceptions=False)


def test_list_shows_each_thesis_protocol_and_its_frozen_form():
    names = {line.split()[0] for line in handful("--list").stdout.splitlines()}
    for name in ("stl10", "cifar10", "whole-pool"):
        assert {f"triplet-al-{name}", f"triplet-al-{name}-frozen"} <= names


def test_a_built_in_protocol_on_other_images_writes_the_whole_report(tmp_path):
    images, labels = tinted_images(120)
    np.savez(tmp_path / "x.npz", x_train=images, y_train=labels, classes=["<b>", "=1", "$x^$"])
    label = "=<i>$\\oops{$"
    settings = ["first=12", "validation=9", "rounds=1", "pseudo.batch=20", f"label='{label}'"]
    settings += ["model.teacher.network=lenet5", "model.teacher.bfloat16=false", "paper=55.1"]
    settings += [
        "model.teacher.max_steps=5",
        "model.student.max_steps=20",
        "pseudo.strategy=random",
    ]
    out = tmp_path / "out"
    printed = handful(
        *("triplet-al-small", "--data", tmp_path / "x.npz", "--seeds", "3,4", "--out", out),
        *(f"--set={setting}" for setting in settings),
    ).stdout

    rows = list(csv.DictReader((out / "results.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["seed"], row["pseudo_labels"]) for row in rows] == [
        *(("3", "0"), ("3", "20"), ("4", "0"), ("4", "20"))
    ]
    assert rows[0]["method"] == f"'{label}"
    assert float(rows[0]["seconds_train_labeller"]) > 0
    last = f"{np.mean([100 * float(row['accuracy']) for row in rows[1::2]]):.2f}"
    assert last in printed
    stored = json.loads((out / "settings.json").read_text(encoding="utf-8"))
    assert torch.__version__.startswith(stored["versions"]["torch"])
    assert stored["protocol"]["seeds"] == [3, 4]

    page = BeautifulSoup((out / "report.html").read_text(encoding="utf-8"), "html.parser")
    line = page.select_one("tbody tr").get_text()
    assert all(text in line for text in (label, last, "55.10"))
    assert (len(page.select(".plots img")), len(page.select("figure"))) == (3, 16)
    assert not page.select("b, i")
    assert all(image["src"].startswith("data:") for image in page.select("img"))


def test_intervals_are_students():
    assert estimate([1, 2, 3, None]) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)
    assert estimate([1]) == (1, None)
