"""The command that opens the labelling page."""

import threading
import webbrowser
from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.console import say


def label(
    folder: options.Folder,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default the first free one from 8750.")
    ] = None,
    host: Annotated[
        str, Option(help="0.0.0.0 lets in other machines, if they have the link with its token.")
    ] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
    classes: options.Classes = "",
    backbone: options.BackboneName = None,
    size: options.Size = None,
    weights: options.Weights = None,
    device: options.Device = None,
    state: options.State = None,
) -> None:
    """Open the labelling page. The folder is scanned while you label."""
    from handful.features.backbone import BackboneSpec
    from handful.project.project import Project
    from handful.project.session import Session
    from handful.web.server import serve

    def announce(link: str) -> None:
        say(f"Label at {link}\nEvery answer is saved as you give it. Press Ctrl+C to stop.")
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    if backbone:  # a slip in its name belongs in the terminal, before any page opens
        BackboneSpec.of(backbone, size, weights)
    project = Project(folder, state, device=device)
    names = options.class_names(classes)
    session = Session(project, lambda: project.scan(names, backbone, size=size, weights=weights))
    serve(session, host, port, announce)
