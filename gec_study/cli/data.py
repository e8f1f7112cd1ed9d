"""`gec-study data`: find, fetch, describe and prepare corpora."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    from gec_study.corpora.corpus import Edit
    from gec_study.corpora.dataset import Dataset

app = Typer(help="Find, fetch, describe and prepare corpora.", no_args_is_help=True)

_PAIRS_AT_A_TIME = 10_000

UnitName = Annotated[str | None, Option(help="word (the default) or char, for your own files.")]
Language = Annotated[str | None, Option(help="A code such as en or zh, for your own files.")]


@app.command("list")
def list_sets() -> None:
    """Show the named sets: which are present, their size and their terms."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.named.catalogue import NAMED_SETS, data_folder
    from gec_study.corpora.origins import bytes_on_disk

    rows = [("name", "role", "metric", "status", "size", "terms")]
    for name, entry in NAMED_SETS.items():
        dataset = Dataset(name)
        status = "synthetic" if dataset.synthetic else "missing" if dataset.missing() else "present"
        size = f"{bytes_on_disk(dataset.origin) / 1e6:.1f} MB" if status == "present" else "-"
        metric = entry.metric + ("" if entry.official else "*")
        terms = entry.release.terms if entry.release else " + ".join(entry.joins) or "generated"
        rows.append(
            (name, entry.role, "-" if entry.role == "seed" else metric, status, size, terms)
        )
    _print_table(rows)
    print("\n* Our score is not the set's official one.")
    print(f"Data folder (GEC_STUDY_DATA): {data_folder()}")


@app.command()
def get(
    name: Annotated[str, Argument(help="A name from `gec-study data list`.")],
    copy: Annotated[
        str | None, Option("--from", help="A mirror's address, or an archive that you have.")
    ] = None,
) -> None:
    """Show a set's terms, then download, check and unpack it."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.named.catalogue import data_folder, named_set
    from gec_study.corpora.named.download import install

    parts = named_set(name).joins or (name,)
    if copy and (len(parts) > 1 or named_set(name).role == "seed"):
        raise GecStudyError(f"{name} does not come in one archive. Leave out --from.")
    for part in parts:
        release = named_set(part).release
        if release is None or not Dataset(part).missing():
            print(f"{part} is already here.")
        elif release.download or copy:
            print(f"{part}: by {release.credit}.\nTerms: {release.terms}.", flush=True)
            digest = install(release, copy, progress=True)
            known = release.download and release.download.sha256
            print(f"SHA-256 {digest} ({'as expected' if known else 'none is known to compare'})")
            print(f"{part} is in {data_folder() / release.folder}")
    if missing := Dataset(name).missing():
        raise GecStudyError("\n".join(missing))


@app.command()
def stats(
    corpus: Annotated[str, Argument(help="A set's name, or your own file.")],
    references: Annotated[
        list[Path] | None, Option("--ref", help="A file of corrections, line for line; repeatable.")
    ] = None,
    train: Annotated[
        list[str] | None, Option(help="Count the sentences also in this training set; repeatable.")
    ] = None,
    annotator: Annotated[
        str | None, Option(help="Types edits in parallel text: errant, plain or none.")
    ] = None,
    tokenize: Annotated[bool, Option("--tokenize", help="Tokenise your file first.")] = False,
    unit: UnitName = None,
    language: Language = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count sentences, changes, lengths, edits by type, and overlap with training data."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.named.catalogue import NAMED_SETS
    from gec_study.corpora.overlap import count_shared
    from gec_study.corpora.stats import corpus_stats

    reading: dict[str, Any] = {"unit": unit, "language": language}
    dataset = Dataset(corpus, references or (), tokenize=tokenize, **reading)
    counts = corpus_stats(dataset.stream())
    overlap = {}
    for name in train or ():
        trained_on = Dataset(name, **({} if name in NAMED_SETS else reading)).stream()
        [overlap[name]] = count_shared(trained_on, [dataset.stream_sources()])
    with warnings.catch_warnings(action="ignore"):  # the first reading gave them
        typed_by, edits = _edits(dataset, annotator)
    if as_json:
        about = {"name": dataset.name, "synthetic": dataset.synthetic, "unit": dataset.unit}
        found = {"typed_by": typed_by, "edits_by_type": edits, "overlap": overlap}
        print(json.dumps(about | asdict(counts) | found, indent=2))
        return
    rows = [("sentences", f"{counts.sentences:,}"), ("references", f"{counts.references:,}")]
    if counts.references:
        rows.append(("changed", _share(counts.changed, counts.sentences)))
        rows.append(("flawed", f"{counts.flawed:,}"))
    rows.append(("words" if dataset.unit == "word" else "characters", f"{counts.tokens:,}"))
    rows.append(("length", f"{counts.shortest} to {counts.longest}, median {counts.median:g}"))
    rows += [(f"also in {name}", _share(n, counts.sentences)) for name, n in overlap.items()]
    print(dataset.name + (" (synthetic)" if dataset.synthetic else ""))
    _print_table(rows)
    if total := sum(edits.values()):
        print(f"\n{total:,} edits over all references, typed by {typed_by}")
        _print_table([(kind, _share(count, total)) for kind, count in edits.items()])


@app.command()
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
    _print_table([(label, f"{count:,}") for label, count in counts.items()])
    print(f"Wrote {out}")


@app.command()
def submission(
    hypotheses: Annotated[Path, Argument(help="Your tokenised corrections of bea-test.")],
    out: Annotated[Path, Option("--out", "-o", help="The zip to write.")] = Path("bea-test.zip"),
) -> None:
    """Write the zip that the BEA-2019 server takes."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.lines import read_hypotheses
    from gec_study.corpora.named.submission import (
        BEA_TEST_SENTENCES,
        check_submission,
        write_submission,
    )

    lines = read_hypotheses(hypotheses, BEA_TEST_SENTENCES, "bea-test")
    test = Dataset("bea-test")
    check_submission(lines, None if test.missing() else test.load().sources, hypotheses)
    write_submission(lines, out)
    print(f"Wrote {out}")


def _edits(dataset: "Dataset", annotator: str | None) -> tuple[str | None, dict[str, int]]:
    """The file's own edits where it has them, otherwise an annotator's; and whose they are."""
    from gec_study.corpora.stats import edits_by_type

    if next(dataset.stream()).annotations:
        listed = (one.annotations or {} for one in dataset.stream())
        return "its annotation", edits_by_type(edits for one in listed for edits in one.values())
    if annotator == "none" or not dataset.has_references:
        return None, {}
    annotator = annotator or ("errant" if dataset.language == "en" else "plain")
    return annotator, edits_by_type(_annotated(dataset, annotator))


def _annotated(dataset: "Dataset", annotator: str) -> Iterator[tuple["Edit", ...]]:
    from gec_study.scoring.annotation.annotate import annotate

    pairs = ((one.source, text) for one in dataset.stream() for text in one.references)
    while some := list(islice(pairs, _PAIRS_AT_A_TIME)):
        sources, targets = zip(*some, strict=True)
        yield from annotate(sources, targets, annotator)


def _share(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.1%})"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
