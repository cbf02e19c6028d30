"""The server's replies, without a browser or a socket."""

import io
import socket

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from sample_images import human_labels
from typer.testing import CliRunner
from web.driver import PATIENCE_S, paint_folder, running

from handful import Project
from handful.cli import app
from handful.errors import InputError
from handful.project.session import Session
from handful.web import server
from handful.web.app import create_app
from handful.web.guard import MAX_BODY_BYTES, is_loopback

VISIT = {"seat": "one", "who": "ada"}


def connect(session, token=None, address="http://localhost:8750"):
    headers = {"Handful-Project": session.identity}
    return TestClient(create_app(session, token), address, headers=headers)


@pytest.fixture
def client(session):
    return connect(session)


def answer(client, token, image=1, how="human", name="cat", **more):
    answers = [{"image": image, "how": how, "name": name, **more}]
    return client.post("/api/answers", json=VISIT | {"token": token, "answers": answers})


def picture(client, session, image, size="thumbnail"):
    return client.get(f"/images/{image}/{size}", params={"project": session.identity})


def test_only_this_machines_names_and_pages_get_in(client, session):
    for host in "localhost:1", "127.0.0.1:8750", "[::1]:8750", "LOCALHOST":
        assert client.get("/", headers={"Host": host}).status_code == 200
    for header in [
        {"Host": "other.example:8750"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1:80@other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert client.post("/api/sync", json=VISIT, headers=header).status_code == 403, header
    own = {"Origin": "http://localhost:8750", "Sec-Fetch-Site": "same-origin"}
    reply = client.post("/api/sync", json=VISIT, headers=own)
    assert reply.status_code == 200
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_any_other_address_demands_the_token(session):
    assert not any(map(is_loopback, ["0.0.0.0", "::", "192.0.2.1", "lab", ""]))
    client = connect(session, "secret", "http://lab.example:8750")
    for path in "/", "/?token=wrong", "/?token=é", "/js/main.js":
        assert client.get(path).status_code == 401
    assert picture(client, session, 1).status_code == 401
    assert answer(client, "a").status_code == 401

    assert client.get("/?token=secret").url == "http://lab.example:8750/"
    assert picture(client, session, 1).status_code == 200
    assert client.post("/api/sync", json=VISIT).json()["login"] is None
    foreign = {"Origin": "http://other.example"}
    assert client.post("/api/sync", json=VISIT, headers=foreign).status_code == 403


def test_serving_beyond_loopback_prints_the_token_that_it_demands(tmp_path, monkeypatch):
    links, statuses = [], []

    def visit(uvicorn_server, _):
        client = TestClient(uvicorn_server.config.app)
        statuses.extend(client.get(url).status_code for url in (links[0].split("?")[0], links[0]))

    monkeypatch.setattr(server, "is_loopback", lambda _: False)  # a test opens no public port
    monkeypatch.setattr(server.uvicorn.Server, "run", visit)
    project = Project(paint_folder(tmp_path / "photos", 3))
    session = Session(project, lambda: project.scan(backbone="pixels"))
    server.serve(session, "127.0.0.1", 0, links.append)
    assert statuses == [401, 200]


def test_a_page_from_another_project_stores_nothing(client, session):
    client.headers["Handful-Project"] = "0" * 16
    assert answer(client, "a").status_code == 409
    assert client.get("/images/1/thumbnail?project=0").status_code == 409
    assert human_labels(session.project) == {}


def test_bad_requests_change_nothing(client, session):
    for mistake in [
        {"image": 10**6},
        {"image": 2**70},
        {"name": None},
        {"name": ""},
        {"name": "two\nlines"},
        {"how": "skipped"},
        {"how": "auto"},
    ]:
        assert answer(client, "a", **mistake).status_code == 400, mistake
    assert answer(client, "a", name="x" * MAX_BODY_BYTES).status_code == 413
    assert client.post("/api/export", json={"format": "../../x"}).status_code == 400
    assert client.post("/api/audit/start", json={"max_error": 0.05}).status_code == 400
    assert session.project.space.history.revision() == 0


def test_an_action_sent_twice_happens_once(client, session):
    def twice(path, token, **body):
        for _ in range(2):
            assert client.post(path, json=VISIT | {"token": token, **body}).status_code == 200

    twice("/api/answers", "a", answers=[{"image": 1, "how": "human", "name": "cat"}])
    twice("/api/classes/add", "b", names=["dog"])
    twice("/api/classes/rename", "c", class_id=1, name="puss")
    twice("/api/classes/merge", "d", class_id=1, into=2)
    twice("/api/undo", "e")
    assert session.project.space.history.revision() == 5
    assert session.project.classes == ["puss", "dog"]


def test_late_answers_follow_a_renaming_and_yield_to_a_label(client, session):
    answer(client, "a")
    session.project.rename_class("cat", "puss")
    answer(client, "b", image=2, class_id=1)
    answer(client, "c", image=2, how="accepted", name="dog")
    assert list(human_labels(session.project).values()) == ["puss", "puss"]
    assert session.project.classes == ["puss"]


def test_an_exports_notes_name_the_pages_controls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = paint_folder(tmp_path / "photos", 9)
    (folder / "broken.png").write_text("not an image")
    with running(folder) as session:
        session.project.label({"red-0-0.png": "red", "green-0-1.png": "green"})
        paint_folder(folder, 1, seed=1)
        notes = connect(session).post("/api/export", json={"format": "folders"}).json()["notes"]
    text = "\n".join(notes)
    for control in "Look for new images", "Progress lists them", "Include the unaudited guesses":
        assert control in text
    assert "`" not in text
    assert "--" not in text


def test_images_are_served_by_id_upright_and_only_as_scanned(tmp_path):
    folder = paint_folder(tmp_path / "photos", 2)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (1200, 600), "teal").save(folder / "100% #1+.jpg", exif=exif)
    with running(folder) as session:
        client, files = connect(session), session.project.space.catalogue.files()
        photo = files.pop("100% #1+.jpg")
        for size, expected in ("thumbnail", (224, 448)), ("large", (600, 1200)):
            shown = Image.open(io.BytesIO(picture(client, session, photo, size).content))
            assert shown.size == expected

        (folder / "100% #1+.jpg").unlink()
        assert picture(client, session, photo).status_code == 200  # from the cache
        replaced, other = files
        (folder / replaced).write_bytes((folder / other).read_bytes())
        assert picture(client, session, files[replaced]).status_code == 404
        assert picture(client, session, 999).status_code == 404
        for path in f"/{other}", f"/images/{other}", "/%2e%2e/app.py":
            assert client.get(path).status_code == 404


def test_the_command_refuses_at_once_what_cannot_work(tmp_path, monkeypatch):
    monkeypatch.setattr("handful.project.session._EARLY_ERRORS_S", PATIENCE_S)

    def failure(folder, *options):
        error = CliRunner().invoke(app, ["label", str(folder), "--no-browser", *options]).exception
        assert isinstance(error, InputError)
        return str(error)

    assert "no images" in failure(tmp_path, "--port", "0")
    assert "image size" in failure(tmp_path, "--backbone", "pixels", "--size", "1")
    assert not (tmp_path / ".handful").exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in failure(tmp_path, "--port", str(taken.getsockname()[1]))
