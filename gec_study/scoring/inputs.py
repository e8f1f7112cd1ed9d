"""Opens the gold and the hypothesis files that a person names on the command line."""

import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.formats.m2 import read_m2
from gec_study.corpora.lines import content_suffix, read_hypotheses, stream_lines
from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.errors import GecStudyError
from gec_study.scoring.fit import is_chinese
from gec_study.scoring.retokenize import tokenize_like

_LINES_LOOKED_AT = 200


def open_gold(
    gold: str | None,
    source: Path | None = None,
    references: Sequence[Path] | None = None,
    unit: str | None = None,
    language: str | None = None,
) -> Dataset:
    """The set that --gold, or --source with --ref, stands for."""
    if gold and not source and not references:
        return open_set(gold, [], unit, language)
    if source and references and not gold:
        return open_set(str(source), references, unit, language)
    raise GecStudyError("Give either --gold, or --source with at least one --ref.")


def open_set(
    name: str, references: Sequence[Path], unit: Any, language: str | None, tokenize: bool = False
) -> Dataset:
    """A file does not say that it is Chinese, or cut into characters, and the signature must."""
    dataset = Dataset(name, references, unit=unit, language=language, tokenize=tokenize)
    if name in NAMED_SETS or language not in (None, "zh") or dataset.missing():
        return dataset
    if all(map(str.isascii, islice(stream_lines(Path(name).expanduser()), 3))):
        return dataset
    with warnings.catch_warnings(action="ignore"):  # they come again when it is read properly
        opening = " ".join(islice(Dataset(name, references).stream_sources(), _LINES_LOOKED_AT))
    if not is_chinese(opening):
        return dataset
    in_characters = all(len(token) == 1 for token in opening.split())
    unsegmented = opening.count(" ") < len(opening) / 8
    unit = unit or ("char" if in_characters or unsegmented else "word")
    return Dataset(name, references, unit=unit, language="zh", tokenize=tokenize)


def read_system(path: Path, gold: Dataset, tokenize: bool = False) -> list[str] | list[Sentence]:
    """A hypothesis file, as lines or as M2, ready for `metrics.score`."""
    opening = list(islice(filter(str.strip, stream_lines(path)), _LINES_LOOKED_AT))
    tagged = all(line.split()[0] in ("S", "A") for line in opening)
    if content_suffix(path) == ".m2" or (tagged and any("|||" in line for line in opening)):
        if tokenize:
            raise GecStudyError(f"{path} is M2, which is already tokenised. Leave out --tokenize.")
        return list(read_m2(path))
    corpus = gold.load()
    lines = read_hypotheses(path, len(corpus.sentences), gold.name)
    return tokenize_like(lines, corpus) if tokenize else lines
