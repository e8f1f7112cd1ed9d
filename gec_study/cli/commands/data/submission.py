"""`gec-study data submission`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    pass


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
