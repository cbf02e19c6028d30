import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from itertools import count, islice

import numpy as np
import pytest
from sample_images import draw
from synthetic import blobs
from typer.testing import CliRunner

from handful import Project
from handful.cli import app
from handful.errors import ClusterError
from handful.features.backbone import BackboneSpec
from handful.progress import silent
from handful.project.file_features import Batch, File, embedding_job
from handful.workers import connect
from handful.workers.jobs import Job, PerWorker

PROTOCOL = """
data.source = "blobs.npz"
seeds = [0, 1, 2, 3, 4, 5]
first = 8
batch = 4
rounds = 8
[[methods]]
ask = ["random", "min-margin"]
"""


def handful(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def features(project):
    """Each readable file's vector, as bytes."""
    catalogue, cache = project.space.catalogue, project.space.features(project.space.backbone)
    images = catalogue.images()
    positions = cache.find(images.keys)
    assert (positions >= 0).all()
    vectors = dict(zip(images.ids.tolist(), cache.read(positions), strict=True))
    return {path: vectors[image].tobytes() for path, image in catalogue.files().items()}


def scores(out):
    rows = csv.DictReader((out / "results.csv").read_text(encoding="utf-8").splitlines())
    return [{k: v for k, v in row.items() if not k.startswith("seconds")} for row in rows]


@pytest.fixture
def sabotage(ray, cluster, monkeypatch):
    """Of two nodes, kills the first that is handed a second chunk, before it can finish that.

    Its worker is frozen, and `meanwhile` is given the process's id.
    """
    from handful.workers.crew import Crew

    cluster.grow_to(2)
    hand_over, seen = Crew._hand_over, set()

    def arm(meanwhile=lambda worker: None):
        def hand_over_and_kill(crew, place, chunk):
            if place not in seen or len(cluster.nodes) < 2:
                seen.add(place)
                hand_over(crew, place, chunk)
                return
            worker = ray.get(crew._actors[place].__ray_call__.remote(lambda _: os.getpid()))
            os.kill(worker, signal.SIGSTOP)
            try:
                hand_over(crew, place, chunk)
                meanwhile(worker)
            finally:
                os.kill(worker, signal.SIGKILL)
            cluster.kill(place.node)

        monkeypatch.setattr(Crew, "_hand_over", hand_over_and_kill)

    return arm


def test_a_scan_that_loses_a_node_equals_one_on_this_machine(cluster, sabotage, tmp_path, caplog):
    photos = tmp_path / "photos"
    for number in range(3300):
        draw(photos / f"{number}.png", number)
    shutil.copy(photos / "0.png", photos / "copy.png")
    (photos / "cut.png").write_bytes((photos / "1.png").read_bytes()[:100])
    alone = handful("scan", photos, "--backbone", "pixels", "--project", tmp_path / "alone")

    sabotage()
    spread = handful("scan", photos, "--backbone", "pixels", "--ray", cluster.address)

    assert "was lost" in caplog.text
    assert "3,300 embedded now" in spread.stderr
    assert spread.stderr.splitlines()[-3:] == alone.stderr.splitlines()[-3:]
    assert features(Project(photos)) == features(Project(photos, tmp_path / "alone"))
    assert list(Project(photos).space.catalogue.problems()) == ["cut.png"]


def test_an_experiment_that_loses_a_node_equals_one_on_this_machine(
    cluster, sabotage, tmp_path, caplog, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # relative paths must mean the same to the workers
    (x_pool, y_pool), (x_test, y_test) = blobs(200, 4, 2), blobs(100, 4, 2, seed=1)
    np.savez("blobs.npz", x_pool=x_pool, y_pool=y_pool, x_test=x_test, y_test=y_test)
    (tmp_path / "tiny.toml").write_text(PROTOCOL, encoding="utf-8")
    alone = handful("experiment", "tiny.toml", "--out", "alone")

    def until_a_run_is_under_way(worker):
        """If the moment is missed, the worker is lost at its next run."""
        os.kill(worker, signal.SIGCONT)
        for _ in range(2000):
            runs = (tmp_path / "spread" / "runs").glob("*-seed-*")
            if any(0 < len(list(run.glob("round-*.json"))) < 5 for run in runs):
                return
            time.sleep(0.002)

    sabotage(until_a_run_is_under_way)
    spread = handful("experiment", "tiny.toml", "--out", "spread", "--ray", cluster.address)

    assert "was lost" in caplog.text
    assert len(scores(tmp_path / "alone")) == 6 * 2 * 9
    assert scores(tmp_path / "spread") == scores(tmp_path / "alone")
    assert spread.stdout == alone.stdout


@pytest.fixture
def workers(cluster):
    cluster.grow_to(1)
    with connect(cluster.address, None) as workers:
        yield workers


def test_items_are_drawn_as_needed_and_a_worker_keeps_what_it_loaded(workers):
    items, loaded = count(), PerWorker(lambda progress: (os.getpid(), time.time_ns()))
    own = loaded.get(silent)
    job = Job(lambda chunk, progress: [loaded.get(progress) for _ in chunk], chunk=5)

    results = workers.map(job, items, silent)
    used = set(islice(results, 50))
    results.close()

    assert next(items) <= 50 + 3 * job.chunk
    assert own not in used
    assert len(used) == len({pid for pid, _ in used})


def test_work_that_kills_every_worker_is_given_up(workers):
    with pytest.raises(ClusterError, match="3 workers died at the same piece of work"):
        list(workers.map(Job(lambda chunk, progress: os._exit(1)), [0], silent))


def test_a_folder_that_workers_cannot_see_sets_no_image_aside(workers, tmp_path, monkeypatch):
    from handful.workers.crew import Crew

    photos = tmp_path / "photos"
    draw(photos / "a.png", 0)

    def unmount_and_start(crew, place, start=Crew._start):
        if photos.exists():
            photos.rename(tmp_path / "away")
        start(crew, place)

    monkeypatch.setattr(Crew, "_start", unmount_and_start)
    project = Project(photos, tmp_path / "state")
    with pytest.raises(ClusterError, match=r"On the worker .*photos cannot be seen"):
        project.scan(backbone="pixels", ray="auto")  # the connection that is open already
    assert project.space.catalogue.problems() == {}

    (tmp_path / "away").rename(photos)
    assert project.scan(backbone="pixels").embedded == 1


@pytest.mark.parametrize("name", ["other-content.png", "missing.png"])
def test_a_worker_embeds_only_the_content_that_the_scan_saw(tmp_path, name):
    draw(tmp_path / "other-content.png", 0)
    job = embedding_job(tmp_path, BackboneSpec.of("pixels"), None, remote=True)
    with pytest.raises(ClusterError, match="is missing or has other content"):
        list(job.run([File(tmp_path / name, 1)], silent))


def test_an_image_that_only_a_worker_cannot_decode_is_not_set_aside(tmp_path, monkeypatch):
    class WithoutDecoder:
        are_remote = True

        def map(self, job, files, progress):
            yield Batch({file.path: "it needs a plug-in" for file in files}, None, 0)

    draw(tmp_path / "sound.png", 0)
    monkeypatch.setattr("handful.workers.ThisMachine", WithoutDecoder)
    project = Project(tmp_path)
    with pytest.raises(ClusterError, match="but a worker cannot: it needs a plug-in"):
        project.scan(backbone="pixels")
    assert project.space.catalogue.problems() == {}


def test_an_address_that_does_not_answer_leaves_no_project(ray, tmp_path):
    draw(tmp_path / "a.png", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"{address} cannot be joined"):
            Project(tmp_path).scan(backbone="pixels", ray=address)
    assert not Project(tmp_path).exists


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "127.0.0.1:port"])
def test_an_address_needs_a_host_and_a_port(ray, address):
    with pytest.raises(ClusterError, match="not a Ray address"), connect(address, None):
        pass


def test_without_ray_only_a_cluster_is_refused(tmp_path):
    draw(tmp_path / "a.png", 0)
    program = "import sys; sys.modules['ray'] = None; from handful import Project\n"
    program += "print(Project('.').scan(backbone='pixels').embedded); Project('.').scan(ray='auto')"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "1\n"
    assert "ClusterError: A cluster needs Ray" in done.stderr


def test_a_node_has_a_worker_for_each_gpu_or_else_for_every_four_cores(ray):
    from handful.workers.crew import places

    def shares(use_gpus=True, alive=True, **resources):
        node = {"NodeID": "", "NodeManagerHostname": "", "Alive": alive, "Resources": resources}
        return [(place.cores, place.gpus) for place in places([node], use_gpus)]

    assert shares(CPU=12.0, GPU=2.0) == [(6, 1)] * 2
    assert shares(CPU=12.0, GPU=2.0, use_gpus=False) == shares(CPU=12.0) == [(4, 0)] * 3
    assert shares(CPU=2.0) == [(2, 0)]
    assert shares() == shares(CPU=4.0, alive=False) == []
