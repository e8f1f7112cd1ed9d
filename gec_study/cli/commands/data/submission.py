"""`gec-study data submission`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    pass


def submission(
    hypotheses: Annotated[
        Path, Argument(help="Your tokenised corrections of bea-test, or one essay a line.")
    ],
    out: Annotated[
        Path | None, Option("--out", "-o", help="The file to write. By default, bea-test.zip.")
    ] = None,
    essays: Annotated[
        Path | None, Option(help="MultiGEC's file of original essays, which gives the ids.")
    ] = None,
) -> None:
    """Write the zip that the BEA-2019 server takes, or MultiGEC-2025's file of essays."""
    if essays:
        out = out or Path(essays.name.replace("-orig-", "-hypo1-"))
        _write_essays(hypotheses, essays, out)
    else:
        out = out or Path("bea-test.zip")
        _write_zip(hypotheses, out)
    print(f"Wrote {out}")


def _write_essays(hypotheses: Path, originals: Path, out: Path) -> None:
    from gec_study.corpora.formats.checks import mostly_alike
    from gec_study.corpora.formats.essays import read_essays, write_essays
    from gec_study.corpora.lines import read_hypotheses

    if out.resolve() in (hypotheses.resolve(), originals.resolve()):
        raise GecStudyError(f"{out} is one of the inputs. Give --out another name.")
    sources = read_essays(originals)
    lines = read_hypotheses(hypotheses, len(sources), str(originals))
    if not mostly_alike(list(zip(sources.values(), lines, strict=True))):
        raise GecStudyError(
            f"{hypotheses} does not look like corrections of {originals}: most lines have few "
            "words in common with their essay. Check the file and the order of its lines."
        )
    write_essays(out, dict(zip(sources, lines, strict=True)))


def _write_zip(hypotheses: Path, out: Path) -> None:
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
