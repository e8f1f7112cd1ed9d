"""`import` and `attach`."""

import json
import math

import pytest

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import write_lines
from gec_study.errors import GecStudyError
from gec_study.reports.analyses import differences, overview, per_type
from gec_study.reports.output.formats import as_csv
from gec_study.scoring.metrics import score
from gec_study.scoring.scores import Counts
from gec_study.tracking.client import connect
from gec_study.tracking.reader import read_study

GOLD = Dataset("practice-test")


def output(path, corrected):
    """The first `corrected` sentences put right, and the others left as they are."""
    sentences = enumerate(GOLD.load().sentences)
    lines = [s.references[0] if number < corrected else s.source for number, s in sentences]
    write_lines(path, lines)
    return lines


def server_file(path, by_type):
    total = [sum(column) for column in zip(*by_type.values(), strict=True)]
    rows = [*by_type.items(), ("", total)]
    lines = [f"{name} {tp} {fp} {fn} 0.5 0.5 0.5" for name, (tp, fp, fn) in rows]
    write_lines(path, ["=== Span-Based Correction ===", *lines])
    return path


def test_an_imported_system_joins_the_tables_of_studies_on_its_set(
    command, home, simulation, tmp_path
):
    own = score(output(tmp_path / "own.txt", 60), GOLD, "plain")
    log = simulation.Logger(home, "joined", kind="comparison", conditions=["ours"])
    log.add("ours", "condition", {1: {"dev": own}})
    options = ["--gold", "practice-test", "--metric", "plain"]
    values = []
    for seed, corrected in ((0, 150), (1, 170), (1, 170)):
        values.append(score(output(tmp_path / "hyp.txt", corrected), GOLD, "plain").value)
        command("import", tmp_path / "hyp.txt", "--name", "it's 5%", "--seed", seed, *options)
    study = read_study("joined", home)
    assert [result.value for result in study.having("imported")[0].on("dev")] == values[:2]
    assert study.named("it's 5%") is None  # so it can never be taken for the baseline
    for analysis in (overview.main_results, per_type.per_type_table, differences.overall):
        assert "it's 5% (imported)" in as_csv(next(analysis(study)))
    assert read_study("mixes", home).having("imported") == []

    mixed = json.loads(command("compare", tmp_path / "own.txt", "it's 5%", "--json", *options))
    assert mixed["difference"] == pytest.approx(sum(values[:2]) / 2 - own.value)

    again = ["import", tmp_path / "own.txt", "--name", "it's 5%", "--seed", 1, *options]
    with pytest.raises(GecStudyError, match="already has other scores"):
        command(*again)
    command(*again, "--replace")
    assert (
        read_study("imported", home).named("it's 5%").on("practice-test/plain")[1].value
        == own.value
    )


def test_server_scores_become_the_per_type_table(command, home, simulation, tmp_path):
    log = simulation.Logger(home, "sent", kind="comparison", conditions=["ours"], tests=["test"])
    log.add("ours", "condition", simulation.runs(0.5, [1, 2], tested=True))
    wrong = server_file(tmp_path / "wrong.txt", {"R:NOUN": (9, 9, 9)})
    first = server_file(tmp_path / "1.txt", {"M:DET": (3, 1, 2), "R:DET": (1, 0, 2)})
    second = server_file(tmp_path / "2.txt", {"DET": (8, 0, 0), "VERB:SVA": (0, 1, 1)})
    with pytest.raises(GecStudyError, match=r"seeds 1, 2\. Say which"):
        command("attach", "sent/ours", first)
    command("attach", "sent/ours", wrong, "--seed", 1)
    assert "bea-test" not in as_csv(next(per_type.per_type_table(read_study("sent", home))))
    with pytest.raises(GecStudyError, match="--replace"):
        command("attach", "sent/ours", first, "--seed", 1)
    command("attach", "sent/ours", first, "--seed", 1, "--replace")
    command("attach", read_study("sent", home).named("ours").runs[2], second)

    study = read_study("sent", home)
    system = study.named("ours")
    assert system.on("bea-test")[0].by_type == {"DET": Counts(4, 1, 4)}
    (table,) = per_type.per_type_table(study)
    assert table.headings[-1] == ("F0.5 on bea-test (ERRANT)", "ours")
    assert table.texts == [["DET", "8", "85.71 ± 20.20"], ["VERB:SVA", "0", "–"]]
    assert "bea-test" in as_csv(next(overview.main_results(study)))
    client = connect(home)
    means = client.get_run(system.run_id).data.metrics
    assert means["bea-test/f05"] == pytest.approx(system.mean("bea-test"))
    assert "bea-test/f05/VERB.SVA" not in means
    assert math.isnan(client.get_run(system.runs[1]).data.metrics["bea-test/f05/NOUN"])
