"""`gec-study import`: the scores of a system from outside a study, or a bundle."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gec_study.cli.commands.bundle import import_bundle
from gec_study.cli.commands.data.common import FileFormat
from gec_study.cli.commands.report import HomeFolder
from gec_study.cli.commands.score import (
    Check,
    Gold,
    Groups,
    Language,
    MetricName,
    References,
    Source,
    Tokenize,
    UnitName,
)
from gec_study.errors import GecStudyError, GecStudyWarning

if TYPE_CHECKING:
    from gec_study.corpora.dataset import Dataset

Replace = Annotated[bool, Option("--replace", help="Overwrite other scores on the same set.")]
LONGEST_NAME = 200


def import_(
    hypothesis: Annotated[Path, Argument(help="An output, as lines or as M2, or a bundle.")],
    name: Annotated[
        str | None, Option(help="What tables call the system, or whose bundle it is.")
    ] = None,
    gold: Gold = None,
    metric: MetricName = None,
    source: Source = None,
    ref: References = None,
    seed: Annotated[int | None, Option(help="Import each seed under the same name.")] = None,
    home: HomeFolder = None,
    replace: Replace = False,
    tokenize: Tokenize = False,
    unit: UnitName = None,
    language: Language = None,
    format: FileFormat = None,
    groups: Groups = None,
    check: Check = True,
    parameters: Annotated[float | None, Option(help="Its size, such as 11e9.")] = None,
    training_seconds: Annotated[float | None, Option(help="How long it trained.")] = None,
    sentences_per_second: Annotated[float | None, Option(help="How fast it corrects.")] = None,
) -> None:
    """Track an outside system, which joins every study on its set, or a colleague's bundle."""
    from gec_study.scoring.inputs import open_gold, score_file
    from gec_study.study.keys import to_key

    is_bundle = hypothesis.suffix.lower() == ".zip" and _holds_a_study(hypothesis)
    name = hypothesis.stem if name is None and is_bundle else name or ""
    if not name.strip() or len(name) > LONGEST_NAME:
        raise GecStudyError(f"Give --name a name of 1 to {LONGEST_NAME} characters.")
    if is_bundle:
        own_gold = [Path(each) for each in (gold or source, *(ref or ())) if each]
        import_bundle(hypothesis, name, own_gold, home)
        return
    cost = {
        "parameters": parameters,
        "training_seconds": training_seconds,
        "sentences_per_second": sentences_per_second,
    }
    for measure, value in cost.items():
        if value is not None and not 0 < value < math.inf:
            raise GecStudyError(f"Give --{measure.replace('_', '-')} a number above 0.")
    dataset = open_gold(
        gold,
        source,
        ref,
        unit,
        language,
        metric=metric,
        tokenize=tokenize,
        groups=groups,
        format=format,
    )
    metric = metric or dataset.metric
    by_split = {}
    # MaxMatch has no precision by type, so an annotator scores the output as well, as in a study.
    for each in [metric, _annotator(dataset)] if metric == "m2" else [metric]:
        split = to_key(dataset.name) + ("" if each == dataset.metric else f"/{each}")
        check = check and each == metric
        by_split[split] = score_file(hypothesis, dataset, each, tokenize=tokenize, check=check)

    from gec_study.cli.printing import say
    from gec_study.home.home import Home
    from gec_study.reports.text import caveat_notes, score_label
    from gec_study.study.results import Basis
    from gec_study.tracking.imported import import_system

    run_id = import_system(name, seed, by_split, Home.at(home), replace, **cost)
    for scores in by_split.values():
        say(f"{name}: {scores.measure.text(scores.value)} {score_label('', Basis.of(scores))}")
    for note in caveat_notes([(name, Basis.of(next(iter(by_split.values()))))]):
        say(note)
    say(f"Tracked as imported/{name} (run {run_id}).")


def _holds_a_study(path: Path) -> bool:
    """A zip may also be an output for BEA-test's server."""
    from gec_study.bundles.container import HASHES, opened

    with opened(path) as file:
        return HASHES in file.names


def _annotator(dataset: "Dataset") -> str:
    from gec_study.scoring.annotation.annotate import choose_annotator
    from gec_study.scoring.metrics import require

    try:
        return require(choose_annotator(None, dataset.language, dataset.unit), dataset).metric_name
    except GecStudyError as error:
        warnings.warn(f"{error} The plain annotator types the edits.", GecStudyWarning, 1)
        return "plain"
