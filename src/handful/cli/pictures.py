"""Showing the demo's questions, in the terminal and as a file."""

from pathlib import Path

from PIL import Image
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.text import Text

from handful.cli.console import printable
from handful.images.batches import square
from handful.images.decode import load_image

_TILE, _TILES_IN_A_ROW = 64, 20


def draw(folder: Path, labels: dict[str, str]) -> None:
    """Two pixels to a character, where the terminal can draw them; else the answers alone."""
    console, side = Console(), 8
    if not (console.is_terminal and console.color_system and console.encoding == "utf-8"):
        print(printable("  " + ", ".join(f"{path} ({labels[path]})" for path in list(labels)[:10])))
        return
    paths = list(labels)[: console.width // (side + 1)]
    pictures = [square(load_image(folder / path), side) for path in paths]
    for top in range(0, side, 2):
        line = Text()
        for picture in pictures:
            for upper, lower in zip(picture[top].tolist(), picture[top + 1].tolist(), strict=True):
                line.append(
                    "▀", Style(color=Color.from_rgb(*upper), bgcolor=Color.from_rgb(*lower))
                )
            line.append(" ")
        console.print(line)
    print(printable(" ".join(f"{labels[path]:^{side}.{side}}" for path in paths)))


def contact_sheet(folder: Path, rounds: list[list[str]], out: Path) -> None:
    """A row of questions for each round."""
    step, columns = _TILE + 4, min(len(rounds[0]), _TILES_IN_A_ROW)
    sheet = Image.new("RGB", (columns * step + 4, len(rounds) * step + 4), "lightgrey")
    for row, paths in enumerate(rounds):
        for column, path in enumerate(paths[:columns]):
            tile = load_image(folder / path, _TILE).resize((_TILE, _TILE))
            sheet.paste(tile, (4 + column * step, 4 + row * step))
    sheet.save(out)
