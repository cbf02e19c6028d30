import multiprocessing
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sample_images import human_labels, make_project

from handful import Project
from handful.errors import ProjectError
from handful.project.store import FORMAT_VERSION

PATHS = [f"{number}.png" for number in range(40)]
REPOSITORY = Path(__file__).parents[2]

LABELLER = """
import sys
from pathlib import Path
from handful.project.history import Answer, History
from handful.project.store import Store

history = History(Store(Path(sys.argv[1])))
print(flush=True)
input()
for image in sys.argv[3:]:
    history.record([Answer(int(image), f"class {int(image) % 5}")], sys.argv[2])
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_kills_and_full_disks_lose_no_label():
    command = [sys.executable, "benchmarks/durability.py", "--kills", "12", "--full-disks", "8"]
    run = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "'scan': 3, 'import': 3, 'label': 3, 'export': 3" in run.stdout


def test_two_processes_label_one_project_at_once(tmp_path):
    project = make_project(tmp_path, PATHS)
    files = project.space.catalogue.files()
    images = [str(image) for image in sorted(files.values())]
    labellers = [
        subprocess.Popen(
            [sys.executable, "-c", LABELLER, project.state, who, *share],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for who, share in [("one", images[:20]), ("two", images[20:])]
    ]
    for labeller in labellers:
        labeller.stdout.readline()
    for labeller in labellers:
        labeller.stdin.write(b"\n")
        labeller.stdin.flush()
    for labeller in labellers:
        labeller.communicate()
        assert labeller.returncode == 0
    assert human_labels(project) == {path: f"class {image % 5}" for path, image in files.items()}
    assert len(project.classes) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: content[:500] + b"\x7f" * 5000 + content[5500:],
    ],
    ids=["emptied", "cut", "zeroed", "overwritten"],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    project = make_project(tmp_path, PATHS)
    project.label({"0.png": "red", "1.png": "blue"})
    project.export(tmp_path / "before.csv")
    [cache] = project.state.glob("cache/*.features")
    cache.write_bytes(damage(cache.read_bytes()))
    Project(project.folder).export(tmp_path / "after.csv")
    assert (tmp_path / "after.csv").read_text() == (tmp_path / "before.csv").read_text()


def test_a_newer_format_is_refused_by_name_and_left_alone(tmp_path):
    store = make_project(tmp_path, PATHS[:2]).space.store.path
    with closing(sqlite3.connect(store)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = store.read_bytes()
    with pytest.raises(ProjectError, match=f"format {FORMAT_VERSION + 1}, from a newer handful"):
        Project(tmp_path / "photos").scan()
    assert store.read_bytes() == before


def test_the_store_alone_is_a_full_backup(tmp_path):
    project = make_project(tmp_path, PATHS)
    project.label({"0.png": "red", "1.png": "blue"})
    project.export(tmp_path / "before.csv")
    shutil.copytree(project.folder, tmp_path / "new", ignore=shutil.ignore_patterns(".handful"))
    (tmp_path / "new/.handful").mkdir()
    shutil.copy(project.space.store.path, tmp_path / "new/.handful")
    Project(tmp_path / "new").export(tmp_path / "after.csv")
    assert (tmp_path / "after.csv").read_text() == (tmp_path / "before.csv").read_text()
