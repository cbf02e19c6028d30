import csv
import io
import json
import subprocess
import sys

import pytest
from sample_images import draw, human_labels, make_project, read_rows, write_rows

from handful import Project


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def colour(path):
    return ("red", "blue")[int(path[-5]) % 2]


def test_the_whole_job(handful, tmp_path):
    photos = tmp_path / "photos"
    for number in range(200):
        draw(photos / f"ü {number}.png", number)

    def answer(*options):
        asked = rows(handful("next", photos, *options).out)
        assert {(*row, row["label"]) for row in asked} == {("path", "label", "suggestion", "")}
        filled = [row | {"label": colour(row["path"])} for row in asked]
        handful("import", photos, write_rows(tmp_path / "sheet.csv", filled))

    scanned = handful("scan", photos, "--backbone", "pixels", "--classes", "red, blue")
    assert (scanned.out, scanned.err) == ("", "200 images; 200 new; 200 embedded now.\n")
    assert "Label some images" in handful("status", photos).out
    answer("-n", 10)
    answer("-n", 20, "--random")
    assert "Accuracy 100.0% (95% interval" in handful("status", photos).out
    while "labelled automatically" not in handful("autolabel", photos, "--max-error", 0.2).err:
        answer()

    handful("export", photos, tmp_path / "labels.csv")
    exported = read_rows(tmp_path / "labels.csv")
    assert [row["label"] for row in exported] == [colour(row["path"]) for row in exported]
    status = json.loads(handful("status", photos, "--json").out)
    assert status["auto"] == sum(row["source"] == "auto" for row in exported) > 100

    handful("train", photos, "--out", tmp_path / "model")
    predicted = rows(handful("predict", tmp_path / "model", photos).out)
    assert [(row["path"], row["label"]) for row in predicted] == [
        (row["path"], row["label"]) for row in exported
    ]
    streamed = handful(
        "predict", tmp_path / "model", "-", "--flags", stdin=f"{photos}/ü 1.png\nx\n"
    )
    assert [row["label"] for row in rows(streamed.out)] == ["blue", ""]
    assert rows(streamed.out)[1]["flag"] == "unreadable"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan nowhere", "does not exist"),
        ("scan empty", "holds no images"),
        ("scan broken --backbone pixels", "a.jpg: "),
        ("scan photos --backbone dino", "Unknown backbone"),
        ("scan photos --backbone resnet18 --weights none.pt", "none.pt cannot be read"),
        ("next empty", "handful scan"),
        ("next photos --strategy bagde", "Did you mean 'badge'"),
        ("import photos strangers.csv", "stranger.png"),
        ("import photos none.csv", "none.csv"),
        ("export photos out --format xml", "xml"),
        ("autolabel photos", "two classes"),
        ("train photos --out model", "two classes"),
        ("predict empty photos", "not a model folder"),
        ("demo --out photos", "not empty"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_label(
    handful, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    project = make_project(tmp_path, ["0.png", "1.png"])
    project.label({"0.png": "red"})
    for name in ("empty", "broken"):
        (tmp_path / name).mkdir()
    (tmp_path / "broken" / "a.jpg").write_text("not an image")
    (tmp_path / "strangers.csv").write_text("path,label\nstranger.png,blue\n")
    printed = handful(*arguments.split(), status=1)
    assert (printed.out, printed.err.count("Error: ")) == ("", 1)
    assert message in printed.err
    assert human_labels(project) == {"0.png": "red"}


def test_the_demo_beats_random_and_never_clears_a_persons_work(handful, tmp_path):
    out = handful("demo", "--out", tmp_path / "demo").out
    first_round = next(line for line in out.splitlines() if line.startswith("10 "))
    ours, random, plain = (float(cell[:-1]) for cell in first_round.split()[1:])
    assert ours > max(random, plain)
    assert len(read_rows(tmp_path / "demo" / "labels.csv")) == 1797
    Project(tmp_path / "demo" / "images", who="a user").label({"0000.png": "mine"})
    assert "your own work" in handful("demo", "--out", tmp_path / "demo", status=1).err


def test_the_demo_takes_a_folder_of_class_folders_and_can_be_repeated(handful, tmp_path):
    for number in range(60):
        draw(tmp_path / "set" / colour(f"{number}.png") / f"{number}.png", number)
    for _ in range(2):
        handful(
            "demo", "--dataset", tmp_path / "set", "--backbone", "pixels", "--out", tmp_path / "d"
        )
    labels = [row["label"] for row in read_rows(tmp_path / "d" / "labels.csv")]
    assert sorted(labels) == ["blue"] * 30 + ["red"] * 30


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "handful", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_commands_import_only_what_they_need(tmp_path):
    assert not imported_by("--help") & {"numpy", "torch"}
    project = make_project(tmp_path, [f"{number}.png" for number in range(6)])
    project.label({"0.png": "red", "1.png": "blue"})
    heavy = {"sklearn", "scipy", "timm", "torch._dynamo", "fastapi", "matplotlib", "ray"}
    assert not imported_by("next", project.folder) & heavy


def test_onnx_runtime_is_told_to_send_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = "import handful, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"
