"""What is past a limit is refused before it can use the memory that it asks for."""

import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from sample_images import draw

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limit")

CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from handful import Project
from handful.errors import InputError

place = Path(sys.argv[1])
project = Project(place / "photos", device="cpu")
for path, reason in project.scan(backbone="pixels").problems.items():
    print(path, reason)
for source in sorted(place.glob("huge.*")):
    try:
        project.import_labels(source)
    except InputError as error:
        print(error)
"""


def write_blank_png(path, width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((width // 8 + 1) * height), 1)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def test_huge_files_are_refused_by_name_within_2_gb(tmp_path):
    draw(tmp_path / "photos/a.png", 0)
    write_blank_png(tmp_path / "photos/500mp.png", 25_000, 20_000)
    write_blank_png(tmp_path / "photos/900mp.png", 30_000, 30_000)
    for suffix in ("csv", "json", "xml"):
        with (tmp_path / f"huge.{suffix}").open("wb") as file:
            file.truncate(10**9)
    with (
        zipfile.ZipFile(tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(501):
            part.write(bytes(10**6))

    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    for name in ("500mp.png", "900mp.png"):
        assert f"{name} it is over the limit of 268 megapixels" in run.stdout
    for suffix in ("csv", "json", "xml", "xlsx"):
        assert f"huge.{suffix} holds more than the limit of 500 MB" in run.stdout
