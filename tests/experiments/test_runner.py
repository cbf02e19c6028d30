import numpy as np
import pytest
from synthetic import blobs, tinted_images

from handful.errors import InputError
from handful.experiments.records import RunFolder
from handful.experiments.summary import scores
from handful.models.student import Student
from handful.models.teacher import TripletTeacher

TRIPLET = """
first = 16
validation = 20
rounds = 2
pseudo = { strategy = ["top-two-margin", "bald"], batch = 30 }
[model]
name = "student-teacher"
student = { epochs = 2, min_steps = 20, rate = 0.02, patience = 1 }
teacher = { epochs = 2, min_steps = 20, rate = 0.02, patience = 1 }
"""
ASKING = 'first = 0.1\nbatch = 0.05\nbudget = 0.2\nask = ["random", "min-margin"]\n'
DISTILLING = """
data.backbone = "pixels"
ask = "auto"
batch = 6
budget = 12
validation = 9
distil = { network = "lenet5", epochs = 2, min_steps = 60, batch_size = 12, rate = 3e-3 }
"""


def without_timings(results):
    return [
        [record.model_dump(exclude={"turn": {"seconds"}}) for record in run.records]
        for run in results.runs
    ]


def choices(results):
    return [[record.turn.choice for record in run.records] for run in results.runs]


@pytest.mark.parametrize("asking", [[], ["ask=min-margin", "batch=5", "set_aside.at_most=0.1"]])
def test_scrambling_hidden_labels_and_test_labels_changes_no_choice(run, arrays, asking):
    strategies = '["top-two-margin", "top-two-margin-middle", "random", "bald", "deepfool"]'
    overrides = [f"pseudo.strategy={strategies}", *asking]
    honest = run(TRIPLET, *overrides)
    first, validation = honest.dataset.split(honest.protocol.methods[0], seed=0)
    asked = [row for made in choices(honest) for x in made if x for row in x.asked]
    hidden = np.setdiff1d(np.arange(200), first + validation + asked)
    random = np.random.default_rng(0)
    arrays["y_pool"][hidden] = random.permutation(arrays["y_pool"][hidden])
    arrays["y_test"] = random.permutation(arrays["y_test"])
    scrambled = run(TRIPLET, *overrides, out="scrambled")

    assert choices(scrambled) == choices(honest)
    before, after = honest.runs[0].records[-1], scrambled.runs[0].records[-1]
    assert after.accuracy < 0.5 < before.accuracy
    assert after.pseudo_label_accuracy < 0.5 < before.pseudo_label_accuracy


@pytest.fixture
def teacher_fits(monkeypatch):
    fits, fit = [], TripletTeacher.fit
    monkeypatch.setattr(TripletTeacher, "fit", lambda *args: fits.append(fit(*args)))
    return fits


def test_sharing_the_first_fit_saves_work_and_changes_nothing(run, teacher_fits):
    together = run(TRIPLET)
    assert len(teacher_fits) == 3
    alone = run(TRIPLET, "pseudo.strategy=bald", out="alone")
    assert without_timings(together)[1] == without_timings(alone)[0]


@pytest.mark.parametrize("retrain", ["scratch", "all", "new"])
def test_a_killed_run_resumes_to_the_same_results(run, monkeypatch, teacher_fits, retrain):
    settings = [f"model.{who}.retrain={retrain}" for who in ("student", "teacher")]
    settings += ["pseudo.strategy=top-two-margin", "rounds=3"]
    whole = run(TRIPLET, *settings, out="whole")
    save = RunFolder.save

    def die_in_round_2(folder, record, memory):
        if record.turn.round == 2:
            raise KeyboardInterrupt
        save(folder, record, memory)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(RunFolder, "save", die_in_round_2)
        run(TRIPLET, *settings)
    teacher_fits.clear()
    assert without_timings(run(TRIPLET, *settings)) == without_timings(whole)
    assert without_timings(run(TRIPLET, *settings)) == without_timings(whole)
    assert len(teacher_fits) == 1


def test_changed_settings_or_data_never_reuse_old_rounds(run, arrays):
    first = run(ASKING)
    assert [x.labels for x in first.runs[0].records] == [20, 30, 40]
    assert [x.labels for x in run(ASKING, "batch=20").runs[0].records] == [20, 40]
    arrays["y_test"] = (arrays["y_test"] + 1) % 4
    assert run(ASKING).runs[0].records[0].accuracy < 0.3 < first.runs[0].records[0].accuracy


def test_strategies_share_their_start_and_seeds_do_not(run):
    starts = [each.records[0].accuracy for each in run(ASKING, "seeds=[0, 1]").runs]
    assert starts[0] == starts[1] != starts[2] == starts[3]


def test_missing_classes_are_found_by_asking(run):
    results = run(ASKING, "missing_classes=2", "ask=random")
    assert [record.classes_found for record in results.runs[0].records] == [2, 4, 4]
    assert "classes found" in scores(results).columns


@pytest.mark.parametrize("on_foreign", ["reject", "junk"])
def test_questions_on_a_mixed_pool(run, tmp_path, on_foreign):
    np.savez(tmp_path / "other.npz", x_pool=blobs(300)[0] + 50, y_pool=blobs(300)[1])
    text = ASKING + 'data.foreign = "other.npz"\ndata.foreign_count = 1.0'
    results = run(text, "ask=random", f"on_foreign={on_foreign}")
    records = results.runs[0].records
    asked = [row for record in records[:-1] for row in record.turn.choice.asked]
    junk = int((results.dataset.inputs[asked].mean(axis=1) > 25).sum())
    assert (len(results.dataset.pool), records[-1].questions) == (400, 20)
    assert records[-1].junk_questions == junk > 0
    assert records[-1].labels == 40 - junk * (on_foreign == "reject")
    table = scores(results)
    assert table.rows["random"][table.columns.index("questions on junk")].mean == pytest.approx(
        5 * junk
    )


def test_auto_starts_from_no_labels(run):
    records = run('ask = "auto"\nbatch = 12\nrounds = 2').runs[0].records
    assert records[0].accuracy is None
    assert records[-1].accuracy > 0.6


def test_a_student_learns_the_images_from_the_last_model_alone(run, arrays, tmp_path, monkeypatch):
    arrays["x_pool"], arrays["y_pool"] = tinted_images(90)
    arrays["x_test"], arrays["y_test"] = tinted_images(30, seed=1)
    lessons, fit = [], Student.fit_targets
    monkeypatch.setattr(Student, "fit_targets", lambda *x: (lessons.append(x[2:4]), fit(*x)))
    results = run(DISTILLING, f"data.root={tmp_path}")
    *earlier, last = results.runs[0].records
    assert [record.distilled_accuracy for record in earlier] == [None, None]
    assert last.distilled_accuracy > 0.9
    assert "distil" in last.turn.seconds
    assert "distilled" in scores(results).columns
    assert without_timings(run(DISTILLING, f"data.root={tmp_path}")) == without_timings(results)

    _, validation = results.dataset.split(results.protocol.methods[0], seed=0)
    asked = [row for record in earlier for row in record.turn.choice.asked]
    hidden = np.setdiff1d(np.arange(90), validation + asked)
    arrays["y_pool"][hidden] = (arrays["y_pool"][hidden] + 1) % 3
    run(DISTILLING, f"data.root={tmp_path}", out="scrambled")
    (rows, targets), (_, scrambled) = lessons
    assert sorted(rows.tolist() + validation) == list(range(90))
    assert targets.equal(scrambled)


def test_a_folder_of_other_files_is_left_alone(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="holds something else"):
        run(ASKING)
