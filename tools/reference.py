"""Writes the reference pages from the docstrings and from `--help`: `make reference`."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import gec_study
import gec_study.testing
from gec_study.cli.main import app
from gec_study.cli.study_file import study_app

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "`make reference` writes this page from {}. Edit those, and not the page."
# The methods and properties that users may call or override. Any others may change.
MEMBERS = {
    "Architecture": "build build_for training_labels network_size check_training",
    "Batch": "edited with_target",
    "Dataset": "load stream groups sample hold_out in_characters",
    "Metric": "counts statistics score metric_name",
    "Network": "search target_logits",
    "Objective": "terms weights dev_loss curves needs",
    "PseudoData": "pairs",
    "Results": "frame details winner verdict report show",
    "SeedCorpus": "read",
    "Sentences": "lists shifted",
    "Seq2Seq": "encode decode logits begin",
    "Step": "build label cost logged artifact_files outside_facts check settings",
    "Store": "build",
    "System": "correct log_probs members needs outside_facts check",
    "Train": "fine_tune",
}


def pages() -> dict[Path, str]:
    study = typer.main.get_command(study_app(lambda preset: []))
    study.help = "Run or continue the study that the file defines."
    commands = [*_command("python STUDY.py", study)]
    commands += _command("gec-study", typer.main.get_command(app))
    names = [(name, getattr(gec_study, name)) for name in vars(gec_study)["__all__"]]
    names += [(f"testing.{n}", getattr(gec_study.testing, n)) for n in gec_study.testing.__all__]
    api = [part for name, value in names for part in _public_name(name, value)]
    return {
        FOLDER / "commands.md": _page("Commands", "the commands' `--help`", commands),
        FOLDER / "python.md": _page("Python names", "the docstrings", api),
    }


def _page(title: str, source: str, parts: list[str]) -> str:
    return "\n\n".join([f"# {title}", NOTICE.format(source), *filter(None, parts)]) + "\n"


def _command(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _command(f"{name} {word}", inner)
        return
    context = command.make_context(name, [], resilient_parsing=True)
    yield f"## `{name}`"
    yield f"```\n{' '.join([name, *command.collect_usage_pieces(context)])}\n```"
    yield inspect.cleandoc(command.help or "")
    rows = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    escaped = ([text.replace("|", "\\|") for text in row] for row in rows)
    cells = [f"| `{flag}` | {text} |" for flag, text in escaped]
    yield "\n".join(["| Argument | Meaning |", "|---|---|", *cells]) if cells else ""


def _public_name(name: str, value: Any) -> Iterator[str]:
    if inspect.ismodule(value):
        for inner in value.__all__:
            yield from _public_name(f"{name}.{inner}", getattr(value, inner))
        return
    yield f"## `{name}`"
    if name not in ("GecStudyError", "Results"):  # users do not make these
        call = textwrap.fill(name + _signature(value), 100, subsequent_indent="    ")
        yield f"```\n{call}\n```"
    yield _docstring(value)
    items = []
    for inner in MEMBERS.get(name, "").split():
        member = getattr(value, inner)
        called = _signature(member) if callable(member) else ""
        items.append(f"- `{inner}{called}`: {' '.join(member.__doc__.split())}")
    yield "\n".join(items)


def _docstring(value: Any) -> str:
    """A dataclass without a docstring has its signature as one."""
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if text.startswith(f"{value.__name__}(") else text


def _signature(value: Any) -> str:
    """Names and defaults. Annotations name private types, and differ between Pythons."""
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    made = {f.name: f.default_factory() for f in fields if callable(f.default_factory)}
    parameters = [
        each.replace(annotation=each.empty, default=made.get(each.name, each.default))
        for each in inspect.signature(value).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return re.sub(r"<(function|class) (<lambda>|[^>])+>", "...", str(inspect.Signature(parameters)))


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
