"""`handful experiment`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from handful.cli.console import progress_bars, say
from handful.cli.options import Device, Ray
from handful.errors import InputError


def experiment(
    protocol: Annotated[
        str | None,
        typer.Argument(metavar="NAME_OR_FILE", help="A built-in protocol, or a TOML file."),
    ] = None,
    list_protocols: Annotated[
        bool, typer.Option("--list", help="Show the built-in protocols.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Where results go.", show_default="runs/NAME")
    ] = None,
    data: Annotated[
        str | None, typer.Option(help="Other data: a set's name, a folder or an .npz file.")
    ] = None,
    seeds: Annotated[str | None, typer.Option(help="Other seeds, such as 0,1,2.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Run only this method or strategy. May be repeated.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Override a field, such as rounds=2. May be repeated.",
        ),
    ] = None,
    device: Device = None,
    ray: Ray = None,
) -> None:
    """Run a protocol with simulated answers, and write results, tables and plots.

    Every round is saved: run the same command again to resume.
    """
    from handful.experiments.reading import built_in, read_protocol

    if list_protocols:
        descriptions = built_in()
        width = max(map(len, descriptions))
        for name, description in descriptions.items():
            print(f"{name:{width}}  {description}")
        return
    if protocol is None:
        raise InputError("Name a protocol or a TOML file. --list shows the built-in protocols.")
    overrides = list(settings or [])
    if data is not None:
        overrides.append(f"data.source={json.dumps(data, ensure_ascii=False)}")
    if seeds is not None:
        overrides.append(f"seeds=[{seeds}]")
    chosen = read_protocol(protocol, overrides, only or [])

    from handful.experiments.report import write_report
    from handful.experiments.runner import run_protocol
    from handful.experiments.summary import scores

    out = out or Path("runs", chosen.name)
    with progress_bars() as progress:
        results = run_protocol(chosen, out, device, progress, ray=ray)
    page = write_report(results, out)
    print(scores(results).as_text())
    say(f"The report is {page}; results.csv and settings.json are beside it.")
