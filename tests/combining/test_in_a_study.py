"""Combinations on the real Ray and MLflow, as far as the report."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from gec_study.errors import GecStudyWarning
from gec_study.home.home import Home
from gec_study.reports.analyses.trust import trust
from gec_study.tracking.reader import read_study

STUDY = Path(__file__).parents[2] / "studies" / "combination.py"


@pytest.mark.slow
@pytest.mark.long
def test_the_shipped_study_runs_with_no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path / "none"))
    subprocess.run([sys.executable, STUDY, "--home", tmp_path, "--device", "cpu"], check=True)
    results = read_study("combination-practice", Home.at(tmp_path))
    winner = results.named(results.winner)
    assert winner.mean("dev") > results.named(winner.baseline).mean("dev")
    assert [each for each in results.having("trial") if each.on("practice-test")] == [winner]
    (table,) = trust(results)
    assert ("weight", "900 pairs") in table.columns
    assert "DET" in [row["type"] for row in table.rows]
    page = (tmp_path / "reports/combination-practice.html").read_text("utf-8")
    members = page.partition('id="table-members"')[2].partition("</table>")[0]
    assert all(name in members for _, name in table.columns[2:-1])
    tried = len(results.having("trial"))
    assert (f"Only {tried} of the grid" in page) == (tried < results.grid_size)


def test_the_shipped_study_says_where_the_published_outputs_are(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path))
    with pytest.warns(GecStudyWarning, match=f"grammarly/pillars-of-gec.*{tmp_path}/outputs"):
        runpy.run_path(str(STUDY))["define"]("cpu")
