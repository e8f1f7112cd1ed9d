"""`gec-study score` and `gec-study annotate`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    from gec_study.corpora.corpus import Sentence
    from gec_study.corpora.dataset import Dataset
    from gec_study.scoring.scores import Counts, Level, Scores

Gold = Annotated[str | None, Option(help="An M2 file or table, or the name of a set.")]
Source = Annotated[Path | None, Option(help="Source sentences, in place of --gold.")]
References = Annotated[
    list[Path] | None, Option("--ref", help="Corrected sentences. Repeat for several references.")
]
MetricName = Annotated[
    str | None, Option(help="errant, plain, m2 or gleu. By default, the set's official metric.")
]
UnitName = Annotated[str | None, Option(help="word or char. By default, as the gold is cut.")]
Language = Annotated[str | None, Option(help="The language of a gold file, such as en or zh.")]
Tokenize = Annotated[bool, Option("--tokenize", help="Tokenise the output like the gold source.")]


@contextmanager
def _torch_hidden() -> Iterator[None]:
    """spaCy imports torch if it can, which takes seconds, and ERRANT's model has no use for it."""
    hide = "torch" not in sys.modules
    if hide:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hide:
            del sys.modules["torch"]


@_torch_hidden()
def score(
    hypothesis: Annotated[Path, Argument(help="The system's output: a sentence a line, or M2.")],
    gold: Gold = None,
    metric: MetricName = None,
    source: Source = None,
    ref: References = None,
    by: Annotated[
        Literal["operation", "main", "full"] | None, Option(help="Add scores by error type.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, in fractions of 1.")] = False,
    tokenize: Tokenize = False,
    beta: Annotated[float | None, Option(help="The weight of recall in F. Default 0.5.")] = None,
    max_unchanged_words: Annotated[
        int | None, Option(help="m2: the most unchanged words inside an edit. Default 2.")
    ] = None,
    ignore_whitespace_casing: Annotated[
        bool, Option("--ignore-whitespace-casing", help="m2: drop edits of spaces and case only.")
    ] = False,
    mode: Annotated[
        str | None,
        Option(help="errant, plain: correction (default), span-detection or token-detection."),
    ] = None,
    gold_spans: Annotated[
        str | None, Option(help="errant: published (default), minimised or re-extracted.")
    ] = None,
    unit: UnitName = None,
    language: Language = None,
    check: Annotated[bool, Option(help="Check that the output fits the gold's sources.")] = True,
) -> None:
    """Score a system's output with ERRANT, MaxMatch or GLEU."""
    from gec_study.scoring import metrics

    given = {
        "beta": beta,
        "max_unchanged_words": max_unchanged_words,
        "ignore_whitespace_casing": ignore_whitespace_casing or None,
        "mode": mode,
        "gold_spans": gold_spans,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    dataset = open_gold(gold, source, ref, unit, language)
    metrics.require(metric, dataset, **options)
    if by and not metrics.METRICS[metric or dataset.metric].has_types:
        raise GecStudyError(
            f"The metric {metric or dataset.metric} has no error types. "
            "With --by, use --metric errant or --metric plain."
        )
    system = read_system(hypothesis, dataset, tokenize)
    scores = metrics.score(system, dataset, metric, check=check, name=str(hypothesis), **options)
    print(json.dumps(scores.summary(by or "main"), indent=2) if as_json else _table(scores, by))


@_torch_hidden()
def annotate(
    source: Annotated[Path, Argument(help="Source sentences, or a table or M2 with corrections.")],
    references: Annotated[
        list[Path] | None, Argument(help="Corrected sentences: a file for each annotator.")
    ] = None,
    out: Annotated[Path | None, Option(help="The M2 file to write. By default, print it.")] = None,
    annotator: Annotated[
        str | None, Option(help="errant (the default for English) or plain.")
    ] = None,
    tokenize: Annotated[bool, Option("--tokenize", help="Tokenise both sides first.")] = False,
    unit: UnitName = None,
    language: Language = None,
) -> None:
    """Turn parallel text into M2 with typed edits."""
    from gec_study.corpora import tokens
    from gec_study.corpora.corpus import Sentence
    from gec_study.corpora.lines import write_text
    from gec_study.corpora.m2 import format_m2
    from gec_study.scoring import gold_edits, metrics
    from gec_study.scoring.annotate import annotator_identity

    dataset = _dataset(str(source), references or [], unit, language)
    annotator = annotator or ("errant" if dataset.language == "en" else "plain")
    annotator_identity(annotator)
    metrics.require(annotator, dataset)
    sentences = list(dataset.load().sentences)
    if tokenize:
        for index, sentence in enumerate(sentences):
            texts = (sentence.source, *sentence.references)
            first, *rest = tokens.tokenize(texts, dataset.unit, dataset.language)
            sentences[index] = Sentence(first, tuple(rest))
    typed = zip(sentences, gold_edits.extracted(sentences, annotator), strict=True)
    m2 = format_m2(Sentence(s.source, s.references, edits) for s, edits in typed)
    if out:
        write_text(out, m2)
    else:
        print(m2, end="")


def open_gold(
    gold: str | None,
    source: Path | None = None,
    references: list[Path] | None = None,
    unit: str | None = None,
    language: str | None = None,
) -> "Dataset":
    """The set that --gold, or --source with --ref, stands for."""
    if gold and not source and not references:
        return _dataset(gold, [], unit, language)
    if source and references and not gold:
        return _dataset(str(source), references, unit, language)
    raise GecStudyError("Give either --gold, or --source with at least one --ref.")


def read_system(path: Path, gold: "Dataset", tokenize: bool) -> "list[str] | list[Sentence]":
    """A hypothesis file, as lines or as M2, ready for `metrics.score`."""
    from gec_study.corpora.lines import content_suffix, read_hypotheses, stream_lines
    from gec_study.corpora.m2 import read_m2
    from gec_study.scoring.retokenize import tokenize_like

    opening = list(islice(filter(str.strip, stream_lines(path)), 2))
    if content_suffix(path) == ".m2" or [line[:2] for line in opening] == ["S ", "A "]:
        if tokenize:
            raise GecStudyError(f"{path} is M2, which is already tokenised. Leave out --tokenize.")
        return list(read_m2(path))
    corpus = gold.load()
    lines = read_hypotheses(path, len(corpus.sentences), gold.name)
    return tokenize_like(lines, corpus) if tokenize else lines


def _dataset(name: str, references: list[Path], unit: Any, language: str | None) -> "Dataset":
    """A file does not say that it is Chinese, or cut into characters, and the signature must."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.scoring.fit import is_chinese

    dataset = Dataset(name, references, unit=unit, language=language)
    if dataset.language == "zh" and (unit or not Path(name).is_file()):
        return dataset
    opening = " ".join(islice(dataset.stream_sources(), 200))
    if language not in (None, "zh") or not is_chinese(opening):
        return dataset
    in_characters = all(len(token) == 1 for token in opening.split())
    unsegmented = opening.count(" ") < len(opening) / 8
    unit = unit or ("char" if in_characters or unsegmented else "word")
    return Dataset(name, references, unit=unit, language="zh")


def _table(scores: "Scores", level: "Level | None") -> str:
    beta, total = scores.beta, scores.total
    if beta is None or total is None:
        return f"{scores.metric.upper()} {100 * scores.value:.2f}\n\n{scores.signature}"
    rows = [*(scores.by_type(level).items() if level else ()), ("Total", total)]
    width = max(len(name) for name, _ in rows)

    def line(name: str, *cells: object) -> str:
        return name.ljust(width) + "".join(f"{cell:>8}" for cell in cells)

    def cells(counts: "Counts") -> list[object]:
        shares = (counts.precision, counts.recall, counts.f(beta))
        defined = (counts.tp + counts.fp, counts.support, counts.support)
        shown = [
            f"{100 * share:.2f}" if basis or counts is total else "-"
            for share, basis in zip(shares, defined, strict=True)
        ]
        return [counts.tp, counts.fp, counts.fn, *shown]

    lines = [line("", "TP", "FP", "FN", "P", "R", f"F{beta:g}")]
    lines += [line(name, *cells(counts)) for name, counts in rows]
    return "\n".join([*lines, "", scores.signature])
