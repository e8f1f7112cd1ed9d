"""`gec-study data seed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    pass

from gec_study.cli.commands.data.common import Language, UnitName, print_columns


def seed(
    sources: Annotated[list[str], Argument(help="Files or folders of raw text, or a set's name.")],
    out: Annotated[Path, Option("--out", "-o", help="The file to write; .gz compresses it.")],
    sentences: Annotated[int | None, Option(help="How many to keep; all by default.")] = None,
    seed: Annotated[int, Option(help="Decides the sample and its order.")] = 0,
    min_tokens: int = 3,
    max_tokens: int = 80,
    unit: UnitName = None,
    language: Language = None,
) -> None:
    """Turn raw text into clean, tokenised, distinct, shuffled sentences."""
    from rich.console import Console

    from gec_study.corpora.seed_text.seed import prepare_seed

    options: dict[str, Any] = {"unit": unit, "language": language, "seed": seed}
    with Console(stderr=True).status("Cleaning and sampling"):
        report = prepare_seed(
            sources,
            out,
            sentences=sentences,
            min_tokens=min_tokens,
            max_tokens=max_tokens,
            **options,
        )
    dropped = {f"dropped: {reason}": count for reason, count in report.dropped.items()}
    counts = {"read": report.read, **dropped, "not sampled": report.unused, "kept": report.kept}
    print_columns([(label, f"{count:,}") for label, count in counts.items()])
    print(f"Wrote {out}")
