"""The command line. Commands import what they need when they run, so that help is quick."""

import sys

import typer

from handful.cli import auditing, labelling, models
from handful.cli.console import say
from handful.cli.demo import demo
from handful.cli.experiment import experiment
from handful.cli.label import label
from handful.errors import HandfulError

app = typer.Typer(
    help="Label a handful of images; get the rest labelled, with an audited error bound.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo)
app.command("label")(label)
app.command("scan")(labelling.scan)
app.command("next")(labelling.next_questions)
app.command("import")(labelling.import_labels)
app.command("status")(auditing.status)
app.command("autolabel")(auditing.autolabel)
app.command("export")(labelling.export)
app.command("train")(models.train)
app.command("predict")(models.predict)
app.command("experiment")(experiment)


def main() -> None:
    try:
        app(prog_name="handful")
    except (HandfulError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
