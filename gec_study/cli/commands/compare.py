"""`gec-study compare`."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from typer import Argument, Option

from gec_study.cli.commands.data.common import FileFormat
from gec_study.cli.commands.report import HomeFolder
from gec_study.cli.commands.score import (
    By,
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
    by: Annotated[By, Option(help="Show every error type, or test each group.")] = None,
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
    format: FileFormat = None,
    groups: Groups = None,
    examples: Annotated[
        int, Option(min=0, help="How many sentences to show that only one system got right.")
    ] = 3,
    check: Check = True,
) -> None:
    """Show how runs were made differently, and test whether their scores differ by chance."""
    if len(systems) < 2:
        raise GecStudyError("Give at least two systems. `gec-study score` scores one.")
    from gec_study.cli.commands.compare_inputs import (
        contenders,
        differences_from_first,
        tracked_runs,
    )
    from gec_study.cli.commands.score_table import check_breakdown
    from gec_study.reports.compare.head_to_head import HeadToHead
    from gec_study.scoring.inputs import open_gold

    dataset = None
    if gold or source or ref or groups:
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
    tracked = tracked_runs(systems, home)
    differing = differences_from_first(systems, tracked, home)
    if differing and not as_json:
        from gec_study.lineage.differences import as_table

        _show(as_table(each, systems[0], name) for name, each in differing.items())
    found = contenders(systems, tracked, dataset, metric, tokenize, check)
    check_breakdown(found[0].runs[0], by)
    outcome = HeadToHead.of(
        found, paired=paired, by=by, examples=examples, resamples=resamples, seed=seed
    )
    if as_json:
        listed = {n: each and [row._asdict() for row in each] for n, each in differing.items()}
        print(json.dumps(outcome.summary() | ({"differences": listed} if listed else {}), indent=2))
    else:
        _show(outcome.parts(all_types=by not in (None, "group")))


def _show(parts: Iterable[Any]) -> None:
    from gec_study.cli.printing import print_table, say

    for part in parts:
        if isinstance(part, str):
            say(part)
        else:
            print_table(part)
