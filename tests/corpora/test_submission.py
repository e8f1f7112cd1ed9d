import zipfile

import pytest

from gec_study.corpora.named.submission import read_server_scores, write_submission
from gec_study.errors import GecStudyError

KEYED = "tp_ds:40\nfp_ds:1\nfn_ds:2\ntp_cs:30\nfp_cs:8\nfn_cs:22\np_cs:78.95\nf0.5_cs:73.53\n"
FULL = {"M:DET": (10, 3, 2), "R:DET": (5, 0, 1), "R:VERB:SVA": (15, 5, 19)}
MAIN = {"DET": (15, 3, 3), "VERB:SVA": (15, 5, 19)}


def printed(by_type, title="Span-Based Correction"):
    """Laid out as errant_compare prints it."""
    total = "\t".join(str(sum(column)) for column in zip(*by_type.values(), strict=True))
    rows = "".join(
        f"{kind:14} {a:<8} {b:<8} {c:<8} 0.5 1.0 0.5\n" for kind, (a, b, c) in by_type.items()
    )
    return (
        f"\n===== {title} =====\nCategory TP FP FN P R F0.5\n{rows}"
        f"\n=== {title} ===\nTP\tFP\tFN\tPrec\tRec\tF0.5\n{total}\t0.5\t1.0\t0.5\n======\n"
    )


def test_the_zip_holds_one_file_and_is_reproducible(tmp_path):
    lines = ["", *(f"Café {n} ." for n in range(4476))]
    write_submission(lines, tmp_path / "a.zip")
    write_submission(lines, tmp_path / "b.zip")
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        [entry] = archive.infolist()
        assert "/" not in entry.filename
        assert entry.date_time[0] == 1980
        assert archive.read(entry).decode().split("\n") == [*lines, ""]


def test_another_number_of_lines_is_refused(tmp_path):
    with pytest.raises(GecStudyError, match="2 lines but bea-test has 4,477"):
        write_submission(["a", "b"], tmp_path / "a.zip")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "by_type"),
    [
        (KEYED, {}),
        (printed(MAIN), MAIN),
        (
            KEYED + printed(MAIN) + printed(FULL) + printed({"M": (10, 3, 2), "R": (20, 5, 20)}),
            FULL,
        ),
        (printed({"M:DET": (90, 1, 1)}, "Token-Based Detection") + printed(FULL), FULL),
        (printed({"M:DET": (9, 8, 0)}) + printed({"M:DET": (21, 0, 22)}) + printed(MAIN), MAIN),
        ("<html><pre>" + printed(FULL).strip().replace("\n", "<br>") + "</pre></html>", FULL),
    ],
)
def test_correction_counts_are_found(saved, text, by_type):
    scores = read_server_scores(saved("scores.txt", text))
    assert (scores.tp, scores.fp, scores.fn, scores.by_type) == (30, 8, 22, by_type)


def test_the_servers_zip_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "output.zip", "w") as archive:
        archive.writestr("scores.txt", KEYED)
        archive.writestr("scores.html", printed(FULL))
    assert read_server_scores(tmp_path / "output.zip").by_type == FULL


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f0.5_cs:73.53\n", "no span-based correction counts"),
        (printed(FULL, "Span-Based Detection"), "no span-based correction counts"),
        (KEYED + KEYED.replace("30", "31"), "several submissions"),
        (KEYED + printed({"DET": (1, 2, 3)}), "several different totals"),
        (printed(FULL).replace("R:DET", "#"), "do not add up"),
    ],
)
def test_incomplete_or_mixed_scores_are_refused(saved, text, message):
    with pytest.raises(GecStudyError, match=message):
        read_server_scores(saved("scores.txt", text))
