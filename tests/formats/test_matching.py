from pathlib import Path

import pytest

from handful.formats.matching import match_paths

ROOT = Path("/home/me/photos")
KNOWN = {
    "top.jpg",
    "cats/a.jpg",
    "cats/1.jpg",
    "dogs/1.jpg",
    "cafe\u0301.jpg",
    "x/B.jpg",
    "x/b.jpg",
}


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("cats\\a.jpg", "cats/a.jpg"),
        ("./top.jpg", "top.jpg"),
        (" cats//a.jpg ", "cats/a.jpg"),
        ("/home/me/photos/dogs/1.jpg", "dogs/1.jpg"),
        ("file:///home/me/photos/caf%C3%A9.jpg", "cafe\u0301.jpg"),
        ('"C:\\Users\\you\\pictures\\dogs\\1.jpg"', "dogs/1.jpg"),
        ("photos/cats/1.jpg", "cats/1.jpg"),
        ("images/top.jpg", "top.jpg"),
        ("a.jpg", "cats/a.jpg"),
        ("A.JPG", "cats/a.jpg"),
        ("a", "cats/a.jpg"),
        ("caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("x\\B.jpg", "x/B.jpg"),
    ],
)
def test_finds_the_one_image_meant(given, meant):
    assert match_paths([given], KNOWN, ROOT) == {given: [meant]}


def test_an_ambiguous_name_gives_every_candidate():
    assert sorted(match_paths(["1.jpg"], KNOWN, ROOT)["1.jpg"]) == ["cats/1.jpg", "dogs/1.jpg"]


@pytest.mark.parametrize("given", ["", "z.jpg", "birds/1.jpg", "a.png", f"{ROOT}/gone/top.jpg"])
def test_an_unknown_path_matches_nothing(given):
    assert match_paths([given], KNOWN, ROOT) == {given: []}


@pytest.mark.parametrize("beside", ["cats/a.jpg", "test/top.jpg", "photos/top.jpg"])
def test_a_namesake_in_another_folder_is_not_taken_for_ours(beside):
    assert match_paths(["train/top.jpg", beside], KNOWN, ROOT)["train/top.jpg"] == []
