"""`gec-study compare`."""

import json
from typing import Annotated, Literal

from typer import Argument, Option

from gec_study.cli.commands.report import HomeFolder
from gec_study.cli.commands.score import (
    Gold,
    Language,
    MetricName,
    References,
    Source,
    Tokenize,
    UnitName,
)
from gec_study.errors import GecStudyError


def compare(
    systems: Annotated[
        list[str],
        Argument(
            help="Two or more, each set against the first: a file, several seeds' files joined by "
            "commas, or a tracked run as STUDY/RUN or by its id."
        ),
    ],
    gold: Gold = None,
    metric: MetricName = None,
    source: Source = None,
    ref: References = None,
    by: Annotated[
        Literal["operation", "main", "full"] | None, Option(help="Test each error type too.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, in fractions of 1.")] = False,
    paired: Annotated[
        bool, Option("--paired", help="The nth files of all systems share a training seed.")
    ] = False,
    resamples: Annotated[int, Option(help="How many bootstrap resamples.")] = 10_000,
    seed: Annotated[int, Option(help="The bootstrap's seed.")] = 0,
    home: HomeFolder = None,
    tokenize: Tokenize = False,
    unit: UnitName = None,
    language: Language = None,
) -> None:
    """Test whether systems differ by more than the choice of sentences, and of seeds, explains."""
    if len(systems) < 2:
        raise GecStudyError("Give at least two systems. `gec-study score` scores one.")
    from gec_study.cli.commands.compare_inputs import contenders
    from gec_study.reports.head_to_head import HeadToHead
    from gec_study.scoring.inputs import open_gold

    given = gold or source or ref
    dataset = open_gold(gold, source, ref, unit, language) if given else None
    found = contenders(systems, dataset, metric, home, tokenize)
    outcome = HeadToHead.of(found, paired=paired, level=by, resamples=resamples, seed=seed)
    if as_json:
        print(json.dumps(outcome.summary(), indent=2))
        return
    from gec_study.cli.printing import print_table

    for table in outcome.tables():
        print_table(table)
