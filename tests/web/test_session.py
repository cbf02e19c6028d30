"""What lies under the page: seats, the background work and the browser's searches."""

import threading

import pytest
from PIL import Image
from web.driver import paint_folder, running, truth, wait_until

from handful import Project
from handful.errors import NotReadyError
from handful.features.geometry import Geometry
from handful.project import loading
from handful.project.auditing import Auditor
from handful.project.browsing import Filter, browse
from handful.project.history import Answer
from handful.project.loading import ENOUGH_TO_START
from handful.project.seats import LEASE_S, Seats
from handful.project.session import Session, Task


def teach(session, every=4):
    files = session.project.space.catalogue.files()
    session.project.label({path: truth(path) for path in list(files)[::every]})
    return session.refitter.caught_up().learner


def test_images_are_held_until_their_seat_leaves_or_falls_silent():
    now = 0
    seats = Seats(lambda: now)

    def deal(seat, keep=()):
        return seats.deal(seat, seat, keep, lambda held: [min(set(range(9)) - held)])

    assert deal("a") == ([], [0])
    assert deal("b", keep=[0, 5]) == ([5], [1])
    now = LEASE_S
    assert seats.renew("b", "b", keep=True) == 2
    now += 1
    assert deal("c") == ([], [0])
    seats.renew("b", "b", keep=False)
    seats.leave("c")
    assert seats.held() == set()


def test_labelling_starts_while_the_scan_goes_on(tmp_path):
    project = Project(paint_folder(tmp_path / "photos", 600))
    go_on = threading.Event()
    session = Session(project, lambda: project.scan(backbone="pixels"))

    def pause(stage, done, total):
        session.scan.report_progress(stage, done, total)
        if done >= ENOUGH_TO_START:
            go_on.wait()

    project.progress = pause
    with session:
        try:
            cards = wait_until(lambda: session.deal("a", "ada", Task.LABEL, [], 12).dealt)
            assert len(cards) == 12
            assert session.scan.step.done < 600
        finally:
            go_on.set()
        wait_until(lambda: len(session.refitter.fit.learner.images.ids) == 600)


def test_a_sample_stands_in_while_a_large_pool_is_prepared(tmp_path, monkeypatch):
    project = Project(paint_folder(tmp_path / "photos", 150))
    project.scan(backbone="pixels")
    project.label({path: truth(path) for path in list(project.space.catalogue.files())[::25]})
    go_on, geometry_of = threading.Event(), Geometry.of

    def slow_when_large(unit):
        if len(unit) == 150:
            go_on.wait()
        return geometry_of(unit)

    monkeypatch.setattr(Geometry, "of", slow_when_large)
    monkeypatch.setattr(loading, "_SLOW_POOL", 100)
    monkeypatch.setattr(loading, "_STAND_IN", 40)
    with Session(project, project.scan) as session:
        try:
            cards = wait_until(lambda: session.deal("a", "ada", Task.LABEL, [], 12).dealt)
            assert all(card.likely for card in cards)
            wait_until(lambda: session.scan.step is None)
            with pytest.raises(NotReadyError, match="Wait for the scan"):
                session.propose_audit(0.2)
        finally:
            go_on.set()
        wait_until(lambda: session.step is None)
        assert len(session.propose_audit(0.2).frozen.images) == 150 - 6


def test_large_files_get_their_thumbnails_unasked(tmp_path):
    folder = paint_folder(tmp_path / "photos", 3)
    Image.new("RGB", (800, 600)).save(folder / "large.bmp")
    with running(folder) as session:
        cache = session.project.space.cache_folder
        [made] = wait_until(lambda: list(cache.glob("thumbnails/*/[!.]*.jpg")))
    with Image.open(made) as thumbnail:
        assert thumbnail.size == (448, 336)


def test_audit_questions_are_blind_shared_out_and_never_wait_for_a_labeller(session):
    teach(session)
    auditor = Auditor(session.project.space)
    auditor.start(session.propose_audit(0.2))
    wanted = auditor.questions(10)
    assert all(card.likely for card in session.deal("a", "ada", Task.LABEL, wanted, 0).kept)

    cards = [card for seat in "bc" for card in session.deal(seat, seat, Task.AUDIT, [], 5).dealt]
    assert [card.id for card in cards] == wanted
    assert not any(card.likely or card.confidence for card in cards)
    assert session.deal("a", "ada", Task.LABEL, wanted, 0).kept == []


def test_a_doubtful_label_drops_off_once_a_person_confirms_it(session):
    teach(session)
    project = session.project
    odd = {"red-0-0.png": "blue"}

    def doubted():
        return [doubt.path for doubt in session.status().doubtful]

    project.label(odd)
    assert doubted() == list(odd)
    image = project.space.catalogue.files()["red-0-0.png"]
    session.record([Answer(image, "blue")], project.who, "confirming")
    assert doubted() == []
    project.undo()
    assert doubted() == list(odd)


def test_the_browser_filters_and_orders(session):
    learner, space = teach(session), session.project.space

    def find(**wanted):
        return browse(space, session.standing(), learner, Filter(**wanted), limit=1000).found

    assert [len(find(show=show)) for show in ("all", "human", "predicted", "auto")] == [
        120,
        30,
        90,
        0,
    ]
    reds = find(class_id=session.standing().classes.ids["red"])
    assert [truth(space.catalogue.paths(found.image)[0]) for found in reds] == ["red"] * 40
    sure = [found.confidence for found in find(show="predicted", surest_first=True)]
    assert sure == sorted(sure, reverse=True)
    doubtful_half = find(show="predicted", confidence=(0, sure[45]))
    assert [found.confidence for found in doubtful_half] == sorted(c for c in sure if c <= sure[45])
