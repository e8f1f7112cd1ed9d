import csv

import pytest

from gec_study import GecStudyError, leaderboard
from gec_study.home.home import Home
from gec_study.reports import contrast
from gec_study.scoring import significance
from gec_study.tracking import reader
from tests.reports.conftest import log_awkward, log_comparison, log_search


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Other tests add runs to the shared one."""
    (place := Home.at(tmp_path_factory.mktemp("leaderboard"))).open()
    for log in (log_search, log_comparison, log_awkward):
        log(place)
    return place


def test_runs_of_all_studies_are_ranked_with_the_intervals_and_tests_of_compare(
    home,
):
    search, mixes = (reader.read_study(name, home) for name in ("search", "mixes"))
    frame = leaderboard("practice-test", home.root)
    assert set(frame.study) == {"search", "mixes"} and len(frame) == 9
    assert frame.f05.is_monotonic_decreasing and list(frame["rank"]) == list(range(1, 10))
    studies = {"search": search, "mixes": mixes}
    systems = [studies[row.study].named(row.run) for row in frame.itertuples()]
    runs = [contrast.sentence_scores(mixes, each, "test") for each in systems]
    assert list(zip(frame.low, frame.high, strict=True)) == [
        pytest.approx(significance.interval(r)) for r in runs
    ]
    tests = contrast.with_holm(
        [contrast.overall(mixes, systems[0], each, "test") for each in systems[1:]]
    )
    assert list(frame.p[1:]) == pytest.approx([each.p_value for each in tests])
    assert list(frame.against_best[:2]) == ["best", "not told apart"]
    assert frame.against_best.iloc[-1] == "worse"


def test_another_scorer_has_a_table_of_its_own(home):
    frame = leaderboard("practice-dev", home.root)
    (table,) = frame[frame.run == "rescored"].table
    assert list(frame[frame.table == table].run) == ["rescored"]
    assert (frame.groupby("table").signature.nunique() == 1).all()
    assert "late" not in set(frame.run)  # one of its seeds has no score yet


def test_it_sorts_by_a_type_and_counts_the_looks_at_a_test_set(home, command):
    assert leaderboard("practice-test", home.root, sort="DET")["f05/DET"].is_monotonic_decreasing
    printed = command("leaderboard", "--on", "practice-test", "--top", "2")
    assert "has scored 9 systems" in printed and "the first 2" in printed
    for wrong, message in {
        "--sort": "Did you mean 'DET'",
        "--metric": "Choose from: errant",
    }.items():
        with pytest.raises(GecStudyError, match=message):
            command("leaderboard", "--on", "practice-test", wrong, "DETS")


def test_names_stay_text_in_every_form(command, tmp_path, simulation):
    texts = {}
    for suffix in ("html", "csv", "tex", "md"):
        command("leaderboard", "--on", "practice-dev", "--out", path := tmp_path / f"a.{suffix}")
        texts[suffix] = path.read_text("utf-8")
    assert not any("<script>document" in texts[suffix] for suffix in ("html", "tex", "md"))
    assert not any(
        cell.startswith("=") for row in csv.reader(texts["csv"].splitlines()) for cell in row
    )


def test_only_a_changed_study_is_read_again_and_papers_are_quoted(
    tmp_path, simulation, monkeypatch
):
    (home := Home.at(tmp_path)).open()
    how = {"signature": "m2|unit:word", "gold": "conll-2014", "tested": True}
    logs = {name: simulation.Logger(home, name, kind="comparison") for name in "ab"}
    for log in logs.values():
        log.add("shared", "condition", simulation.runs(0.5, [1], **how), step="score-1")
    first = leaderboard("conll-2014", tmp_path)
    assert first[~first.quoted].also_in.tolist() == ["b", "b"]  # on the two simulated golds
    assert (
        first[first.quoted]["rank"].isna().all()
        and 0.5411 in first[first.quoted].f05.round(4).tolist()
    )

    read, original = [], reader._read
    monkeypatch.setattr(reader, "_read", lambda c, e: read.append(e.name) or original(c, e))
    assert leaderboard("conll-2014", tmp_path).equals(first) and not read
    logs["b"].add("new", "condition", simulation.runs(0.9, [1], **how))
    assert leaderboard("conll-2014", tmp_path).run[0] == "new" and read == ["b"]
    logs["b"].tracker.client.delete_run(logs["b"].tracker.run_id("entry/new"))
    assert "new" not in set(leaderboard("conll-2014", tmp_path).run)


@pytest.mark.slow
def test_its_page_in_a_browser(command, tmp_path, browser):
    command("leaderboard", "--on", "practice-dev", "--out", tmp_path / "a.html")
    browser.set_window_size(390, 800)
    browser.get((tmp_path / "a.html").as_uri())
    assert browser.title == "Leaderboard on practice-dev"
    assert len(browser.find_elements("css selector", "table")) == 2
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
