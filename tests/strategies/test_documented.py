"""The examples in the manual, run as they are printed."""

import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import entropy

from handful import JUNK, ActiveLearner
from handful.experiments.protocol import Start
from handful.experiments.reading import read_protocol
from handful.experiments.runner import run_protocol
from handful.models import MODELS
from handful.strategies import STRATEGIES

DOCS = Path(__file__).parents[2] / "docs"
LABELS = np.arange(400) % 4
FEATURES = 5 * np.eye(40)[LABELS] + np.random.default_rng(0).normal(size=(400, 40))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    """A folder on the import path with the manual's module. What a test registers is undone."""
    (tmp_path / "my_methods.py").write_text(blocks("strategies.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    for registry in (STRATEGIES, MODELS):
        monkeypatch.setattr(registry, "_targets", dict(registry._targets))
    yield tmp_path
    sys.modules.pop("my_methods", None)


def assert_uses_the_plug_ins(learner):
    learner.teach(range(20), LABELS[:20])
    second, first = np.sort(learner.predict_proba()[20:])[:, -2:].T
    assert learner.query(5).tolist() == (20 + np.argsort(-second / first)[:5]).tolist()
    assert type(learner.model).__name__ == "NearestMean"
    assert (learner.predict() == LABELS).mean() > 0.9


def test_the_manual_lists_every_strategy():
    text = (DOCS / "strategies.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))
    assert [name for name in STRATEGIES._targets if f"`{name}`" not in first_cells] == []


@pytest.mark.parametrize("example", [1, 2], ids=["module:Class", "register"])
def test_a_users_classes_work_by_name(plug_ins, example):
    scope = {"features": FEATURES}
    exec(blocks("strategies.md", "python")[example], scope)
    assert_uses_the_plug_ins(scope["learner"])


def test_a_users_classes_work_by_entry_point(plug_ins):
    groups = tomllib.loads(blocks("strategies.md", "toml")[0])["project"]["entry-points"]
    installed = plug_ins / "my_methods-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: my-methods\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{name} = {to}\n" for g in groups for name, to in groups[g].items())
    )
    assert "ratio" in STRATEGIES.names()
    assert_uses_the_plug_ins(ActiveLearner(FEATURES, "ratio", model="nearest-mean"))


def run_example(index, folder, *overrides):
    """The records of one of open-set.md's protocols, on a pool with foreign rows in it."""
    np.savez(folder / "data.npz", x_pool=FEATURES, y_pool=LABELS)
    np.savez(folder / "foreign.npz", x_pool=np.roll(FEATURES, 9, axis=1), y_pool=LABELS)
    (folder / "example.toml").write_text(blocks("open-set.md", "toml")[index])
    data = [f"data.source='{folder / 'data.npz'}'", f"data.foreign='{folder / 'foreign.npz'}'"]
    protocol = read_protocol(folder / "example.toml", [*data, *overrides])
    results = run_protocol(protocol, folder / "out", "cpu")
    return results.dataset, results.runs[0].records


def test_the_first_open_set_example_runs():
    scope = {"features": FEATURES, "ids": range(40), "labels": LABELS[:40]}
    exec(blocks("open-set.md", "python")[0], scope)
    assert len(scope["questions"]) == 20
    assert scope["outliers"].shape == (400,)


def test_ceal_asks_about_the_least_certain_and_relabels_all_below_a_falling_entropy(tmp_path):
    data, records = run_example(0, tmp_path, "pseudo.max_entropy=0.2", "pseudo.entropy_decay=0.05")
    first = data.split(Start(first=40), seed=0).first
    answers, adopted = {row: data.truth[row] for row in first}, {}
    for done, record in enumerate(records[:-1]):
        learner = ActiveLearner(data.pool, "least-certainty")
        learner.teach(list(answers | adopted), list((answers | adopted).values()))
        certainty = learner.predict_proba().max(axis=1)
        asked = [row for row in certainty.argsort().tolist() if row not in answers][:20]
        sure = np.flatnonzero(entropy(learner.predict_proba(), axis=1) < 0.2 - 0.05 * done)
        adopted = {row: learner.predict()[row] for row in set(sure) - {*answers, *asked}}
        answers |= {row: data.truth[row] for row in asked if data.truth[row] != JUNK}

        choice = record.turn.choice
        assert set(choice.asked) == set(asked)
        assert dict(zip(choice.adopted, choice.pseudo_labels, strict=True)) == adopted != {}


def test_both_papers_share_a_round(tmp_path):
    data, records = run_example(1, tmp_path, "rounds=1")
    choice = records[0].turn.choice
    assert (len(choice.asked), len(choice.adopted)) == (20, 40)
    assert not {*choice.asked, *choice.adopted} & set(choice.set_aside)
    assert sum(data.truth[row] == JUNK for row in choice.set_aside) > 0.7 * data.truth.count(JUNK)
    given = zip(choice.adopted, choice.pseudo_labels, strict=True)
    assert all(data.truth[row] in (label, JUNK) for row, label in given)
    assert records[-1].pseudo_label_accuracy >= 0.9  # a little junk escapes being set aside
