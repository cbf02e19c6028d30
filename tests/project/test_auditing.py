"""Audits and status, on 400 images: the even ones red, and the odd ones blue."""

import shutil
from collections import Counter

import pytest
from sample_images import draw, make_project, read_rows, write_rows

from handful import JUNK, Project
from handful.errors import InputError
from handful.project.history import Answer, How

PATHS = [f"{number:03}.png" for number in range(400)]
TRUTH = {path: ("red", "blue")[number % 2] for number, path in enumerate(PATHS)}
BOUND = 0.1


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("template"), PATHS)
    project.label({path: TRUTH[path] for path in PATHS[:10]})
    return project.folder


@pytest.fixture
def project(template, tmp_path):
    return Project(shutil.copytree(template, tmp_path / "photos"), who="test")


def finish_audit(project, answers=TRUTH, **options):
    while (report := project.autolabel(BOUND, **options)).state == "open":
        options.pop("again", None)
        project.label({question.path: answers[question.path] for question in project.next(20)})
    return report


def auto_paths(project):
    project.export(out := project.folder.parent / "out.csv", overwrite=True)
    return {row["path"] for row in read_rows(out) if row["source"] == "auto"}


def test_an_audit_shows_no_suggestions_and_can_be_continued_later(project):
    assert "never more than 300" in str(project.autolabel(BOUND))
    questions = project.next(5)
    assert {question.suggestion for question in questions} == {None}
    assert auto_paths(project) == set()
    later = Project(project.folder)
    assert later.next(5) == questions
    report = finish_audit(later)
    assert "with 95% confidence at most 10% are wrong" in str(report)
    assert len(auto_paths(later)) == report.auto > 300
    assert later.next(1)[0].suggestion is not None


def test_a_blank_question_stays_first_in_line(project):
    project.autolabel(BOUND)
    blank, *rest = project.next(300)
    project.label({question.path: TRUTH[question.path] for question in rest})
    assert project.autolabel(BOUND).state == "open"
    assert project.next(10) == [blank]


def test_an_accepted_suggestion_is_no_audit_answer(project):
    project.autolabel(BOUND)
    [question] = project.next(1)
    image = project.space.catalogue.files()[question.path]
    project.space.history.record([Answer(image, TRUTH[question.path], How.ACCEPTED)], "test")
    assert project.next(1) == [question]


def test_a_failed_audit_marks_nothing_and_the_next_try_says_what_it_cost(project):
    report = finish_audit(project, dict.fromkeys(PATHS, "red"))
    assert (report.state, auto_paths(project)) == ("failed", set())
    assert project.autolabel(BOUND) == report
    project.label({path: TRUTH[path] for path in PATHS[:200]})
    assert finish_audit(project).confidence == pytest.approx(0.925)


def test_undoing_a_try_does_not_give_its_risk_back(project):
    project.autolabel(BOUND)
    project.label({question.path: "red" for question in project.next(20)})
    project.undo()
    assert finish_audit(project, again=True).confidence == pytest.approx(0.925)


def test_an_open_audit_is_dropped_only_on_request(project):
    project.autolabel(BOUND)
    project.label({question.path: TRUTH[question.path] for question in project.next(5)})
    with pytest.raises(InputError, match="--again"):
        project.autolabel(0.2)
    assert "No audit could" in str(project.autolabel(0.001, again=True))
    report = project.autolabel()
    assert (report.state, report.max_error, report.answered) == ("open", BOUND, 5)


def test_a_skip_in_a_sheet_is_an_error_and_no_class(project, tmp_path):
    clean = project.autolabel(BOUND).to_ask
    [question] = project.next(1)
    project.import_labels(
        write_rows(tmp_path / "a.csv", [{"path": question.path, "label": "(skip)"}])
    )
    assert question not in project.next(300)
    assert project.autolabel().to_ask > clean
    assert project.classes == ["red", "blue"]


def test_junk_does_not_pad_the_audited_set(project):
    answers = {path: label.replace("blue", JUNK) for path, label in TRUTH.items()}
    project.label({path: answers[path] for path in PATHS[:10]})
    assert finish_audit(project, answers).auto > 100
    assert {TRUTH[path] for path in auto_paths(project)} == {"red"}


def test_deleting_files_shows_in_the_promise_with_no_scan(project, tmp_path):
    finish_audit(project)
    for path in sorted(auto_paths(project))[:200]:
        (project.folder / path).unlink()
    assert project.autolabel().bound > 2 * BOUND
    assert "The bound has risen" in str(project.export(tmp_path / "now.csv"))


def test_undoing_the_last_answers_reopens_it(project):
    finish_audit(project)
    project.undo()
    assert project.autolabel(BOUND).state == "open"
    assert finish_audit(project).confidence == 0.95


def test_new_images_and_new_copies_are_not_covered(project):
    finish_audit(project)
    covered = auto_paths(project)
    draw(project.folder / "new.png", 2)
    shutil.copy(project.folder / (copied := min(covered)), project.folder / "copy.png")
    project.scan()
    assert auto_paths(project) == covered - {copied}
    assert "gained copies" in str(project.status().audit)


def test_the_stated_bound_rises_as_right_labels_leave_the_set(project):
    finish_audit(project)
    covered = sorted(auto_paths(project))
    project.label({path: TRUTH[path] for path in covered[:150]})
    report = project.status().audit
    assert auto_paths(project) == set(covered[150:])
    assert report.bound > 1.5 * BOUND
    assert "The bound has risen" in str(report)


def test_too_many_corrections_void_the_promise_aloud(project):
    finish_audit(project)
    project.label(dict.fromkeys(sorted(auto_paths(project))[:60], "green"))
    assert auto_paths(project) == set()
    assert "no longer stands" in str(project.status().audit)


def test_renaming_and_merging_keep_the_promise_but_splitting_voids_it(project):
    project.label({"000.png": "crimson"})
    project.merge_classes("crimson", "red")
    finish_audit(project_of_another := Project(project.folder, who="another"))
    covered = auto_paths(project)
    project_of_another.rename_class("red", "scarlet")
    project_of_another.merge_classes("blue", "scarlet")
    assert auto_paths(project) == covered
    project.undo()
    assert auto_paths(project) == set()
    assert "merge of classes" in str(project.status().audit)


def test_accuracy_comes_from_random_questions_alone(project):
    project.label({question.path: TRUTH[question.path] for question in project.next(40)})
    assert project.status().accuracy is None
    questions = project.next(50, random=True)
    assert {question.suggestion for question in questions} == {None}
    answers = {question.path: TRUTH[question.path] for question in questions}
    project.label(dict(list(answers.items())[1:]))
    assert (project.status().accuracy, project.status().random_pending) == (None, 1)

    # Classes of one example each: only a model that was taught the answer could get them right.
    project.label(answers | {path: path for path in list(answers)[:10]})
    accuracy = project.status().accuracy
    assert accuracy.sample >= 50
    assert 0.5 < accuracy.estimate <= (accuracy.sample - 10) / accuracy.sample


def test_status_counts_agree_with_the_export_and_a_slip_is_doubted(project):
    project.label({path: TRUTH[path] for path in PATHS[:40]} | {"020.png": "blue"})
    project.label({"020.png": "blue"})  # as when a script is run again
    status = project.status()
    assert [(d.path, d.label, d.suggestion) for d in status.doubtful] == [
        ("020.png", "blue", "red")
    ]
    assert "help little" in status.advice
    assert [point.labels for point in status.curve] == [2, 5, 10, 20, 30, 40]
    project.export(out := project.folder.parent / "out.csv")
    exported = Counter((row["label"], row["source"]) for row in read_rows(out))
    for count in status.classes:
        assert count.human == exported[count.name, "human"]
        assert count.predicted == exported[count.name, "predicted"]
