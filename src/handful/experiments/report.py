"""What an experiment leaves behind: results.csv, settings.json and report.html."""

import io
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import torch

from handful.atomic import atomic_path
from handful.experiments import pictures, summary
from handful.experiments.records import Record
from handful.experiments.runner import Results
from handful.formats.sheet import write_sheet

_PACKAGES = ("handful", "torch", "torchvision", "timm", "numpy", "scipy")
_TEMPLATE = Path(__file__).with_name("report.html")


def write_report(results: Results, out: Path) -> Path:
    """Write the three files, and return the page's path."""
    settings = _settings(results)
    texts = {
        "results.csv": _rounds_sheet(results),
        "settings.json": json.dumps(settings, indent=2, ensure_ascii=False) + "\n",
        "report.html": _page(results, settings),
    }
    for name, text in texts.items():
        with atomic_path(out / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return out / "report.html"


def _settings(results: Results) -> dict[str, Any]:
    device = results.dataset.pool.device
    return {
        "protocol": results.protocol.model_dump(exclude_none=True),
        "versions": {"python": platform.python_version()} | {x: version(x) for x in _PACKAGES},
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "threads": torch.get_num_threads(),
        "platform": platform.platform(),
    }


def _rounds_sheet(results: Results) -> str:
    scores = [name for name in Record.model_fields if name != "turn"]
    stages = summary.stages(results)
    header = ["method", "seed", "round", *scores, "validation_accuracy", "set_aside"]
    header += [f"seconds_{stage}".replace(" ", "_").replace("-", "_") for stage in stages]
    rows = (
        [
            *(run.method.label, run.seed, record.turn.round),
            *(getattr(record, name) for name in scores),
            record.turn.validation_accuracy,
            record.turn.choice and len(record.turn.choice.set_aside),
            *map(record.turn.seconds.get, stages),
        ]
        for run in results.runs
        for record in run.records
    )
    text = io.StringIO()
    write_sheet(
        text, header, ([round(x, 5) if type(x) is float else x for x in row] for row in rows)
    )
    return text.getvalue()


def _page(results: Results, settings: dict[str, Any]) -> str:
    methods = results.protocol.methods
    groups = {m.group: [each for each in methods if each.group == m.group] for m in methods}
    template: jinja2.Template = jinja2.Template(
        _TEMPLATE.read_text(encoding="utf-8"), autoescape=True
    )
    return template.render(
        protocol=results.protocol,
        dataset=results.dataset,
        scores=summary.scores(results),
        timings=summary.timings(results),
        plots={name: pictures.plots(results, group) for name, group in groups.items()},
        sheets={m.label: sheet for m in methods if (sheet := pictures.contact_sheet(results, m))},
        settings=json.dumps(settings, indent=2, ensure_ascii=False),
    )
