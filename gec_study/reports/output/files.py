"""Writes tables and figures as files for a paper."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gec_study.corpora.lines import replacing
from gec_study.reports.exhibits import Exhibit, Plot
from gec_study.reports.output.formats import as_csv, as_markdown
from gec_study.reports.output.latex import as_latex

WRITTEN = ".written"


def paper_files(
    exhibits: Iterable[Exhibit], study: str, pictures: Sequence[str] = ("png", "pdf")
) -> dict[str, bytes]:
    """Each figure as PNG and PDF, and each table as CSV, Markdown and LaTeX."""
    files: dict[str, bytes] = {}
    for exhibit in exhibits:
        if isinstance(exhibit, Plot):
            files |= {f"{exhibit.name}.{kind}": exhibit.image(kind) for kind in pictures}
        else:
            texts = as_csv(exhibit), as_markdown(exhibit), as_latex(exhibit, study)
            for kind, text in zip(("csv", "md", "tex"), texts, strict=True):
                files[f"{exhibit.name}.{kind}"] = text.encode()
    return files


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """What an earlier call wrote there and is not made now goes, so no stale figure is left."""
    listing = folder / WRITTEN
    earlier = listing.read_text(encoding="utf-8").split("\n") if listing.exists() else []
    for name, content in (files | {WRITTEN: "\n".join(files).encode()}).items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    for path in folder.iterdir():
        if path.name in earlier and path.name not in files:
            path.unlink()
