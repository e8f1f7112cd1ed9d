from dataclasses import replace
from statistics import fmean, stdev

import pytest

from gec_study import results_frame
from gec_study.cli.printing import print_table
from gec_study.corpora.groups import explain_groups
from gec_study.corpora.named.by_name import whole_name
from gec_study.reports.analyses import (
    corrections,
    cost,
    differences,
    overview,
    per_type,
    pseudo_data,
)
from gec_study.reports.analyses.sweeps import sweeps
from gec_study.reports.contents import make_sections
from gec_study.reports.exhibits import Table, points
from gec_study.reports.output.formats import as_csv
from gec_study.reports.selection import shown_types
from gec_study.reports.verdict import cautions
from gec_study.scoring.scores import Counts, JudgedEdit, ScoredSentence, Scores
from gec_study.study.results import Basis, PseudoCorpus


def by(table, key):
    """Rows by one column, and their cells by the lower heading."""
    return {
        str(row[key]): {c if isinstance(c, str) else c[1]: cell for c, cell in row.items()}
        for row in table.rows
    }


def changed(system, split, **changes):
    results = [replace(result, **changes) for result in system.results[split]]
    return replace(system, results=system.results | {split: results})


def test_trials_are_ranked_and_a_failed_one_has_a_reason_but_no_score(search):
    (table,) = overview.trials(search)
    rows = [row for name, row in by(table, "run").items() if name[-1].isdigit()]
    scores = [row["F0.5"].value for row in rows[:-1]]
    assert scores == sorted(scores, reverse=True) and len(scores) == 5
    assert rows[-1]["failure"] == "The loss is NaN." and "F0.5" not in rows[-1]
    assert "synthetic" in as_csv(table).split("\n")[0]


def test_the_main_table_has_means_over_seeds_in_the_order_of_the_conditions(mixes, simulation):
    (table,) = overview.main_results(mixes)
    values = [100 * simulation.scores(simulation.test, 0.6, seed).value for seed in (1, 2)]
    assert list(by(table, "system")) == ["none", "A", "B", "A & B", "A & A", "B & B"]
    assert str(by(table, "system")["A"]["F0.5"]) == f"{fmean(values):.2f} ± {stdev(values):.2f}"


def test_an_earlier_winner_stays_in_the_main_table(search):
    (table,) = overview.main_results(search)
    assert list(by(table, "system"))[1:] == [
        "trial 2, fresh seeds (winner)",
        "trial 1, fresh seeds",
    ]


def test_other_signatures_are_marked_or_left_out(awkward):
    (main,) = overview.main_results(awkward)
    rows = by(main, "system")
    assert [rows[name]["scored differently"] for name in ("plain", "rescored")] == [
        "way 1",
        "way 2",
    ]
    assert "F0.5" not in rows["late"] and "1 of 2 seeds" in " ".join(main.notes)
    (typed,) = per_type.per_type_table(awkward)
    assert "rescored" not in as_csv(typed) and "rescored" in typed.notes[0]
    (tested,) = differences.overall(awkward)
    assert "rescored" not in as_csv(tested)


@pytest.mark.parametrize(
    ("gold", "signature", "expected"),
    [
        ("conll-2014", "m2|unit:word", "54.11"),
        ("nlpcc2018-test-words", "m2|unit:word", "31.04"),
        ("conll-2014", "errant|unit:word", None),
        ("conll-2014[50]", "m2|unit:word", None),
        ("nlpcc2018-test", "m2|unit:char|unofficial", None),
        ("nlpcc2018-test-words", "m2|unit:char", None),
    ],
)
def test_published_figures_need_the_same_set_metric_and_unit(search, gold, signature, expected):
    basis = Basis(gold, "hash", signature.partition("|")[0], signature)
    systems = [changed(s, "test", basis=basis) if s.on("test") else s for s in search.systems]
    (table,) = overview.main_results(replace(search, systems=systems))
    row = by(table, "system").get("joint AR+NAR (published: Cao et al. 2023)")
    assert (row and str(row["F0.5"])) == expected


def test_a_type_with_no_gold_edits_has_no_score(mixes):
    only_wrong = {"DET": Counts(fp=3), "PREP": Counts(1, 0, 1)}
    systems = [
        changed(s, "test", by_type=only_wrong) if s.name == "A" else s for s in mixes.systems
    ]
    study = replace(mixes, systems=systems)
    (table,) = per_type.per_type_table(study)
    rows = by(table, "type")
    assert rows["DET"]["A"] is None and str(rows["PREP"]["A"]) == "83.33 ± 0.00"
    assert "ADV" not in rows  # only ever a wrong edit
    (plot,) = per_type.per_type_heat_map(study)
    cells = [text.get_text() for text in plot.figure.axes[0].texts]
    assert cells.count("–") == len(rows) - 1


def test_a_large_set_shows_the_types_with_a_hundred_gold_edits(mixes):
    by_type = {f"T{n}": Counts(50, 500, n) for n in (49, 50, 51, 52, 53, 54)}
    types, _ = shown_types(changed(mixes.named("A"), "test", by_type=by_type), "test")
    assert list(types) == ["T54", "T53", "T52", "T51", "T50"]


def test_a_mix_is_placed_among_corpora_of_its_size_and_then_among_its_parts(mixes):
    same_size, alone = pseudo_data.combinations(mixes)
    assert by(same_size, "type")["overall"]["position"] == "above"
    for row in by(same_size, "type").values():
        low, high = sorted([row["A & A"].value, row["B & B"].value])
        mix = row["A & B"].value
        assert (row["position"] == "above", row["position"] == "below") == (mix > high, mix < low)
    assert "pseudo data" not in " ".join(same_size.notes + alone.notes)  # these have none
    corpus = PseudoCorpus("", 100)
    systems = [replace(s, pseudo={1: [corpus] * len(s.name.split("&"))}) for s in mixes.systems]
    same_size, alone = pseudo_data.combinations(replace(mixes, systems=systems))
    assert "as much pseudo data" in same_size.notes[0] and "100 to 200 pairs" in alone.notes[0]


def test_sweep_tables_hold_the_other_dimension_fixed(search):
    delta, alpha = (each for each in sweeps(search) if isinstance(each, Table))
    assert list(by(delta, "run")) == ["baseline", "trial 0", "trial 1", "trial 2"]
    assert list(by(alpha, "run")) == ["baseline", "trial 3", "trial 1", "trial 4"]
    assert alpha.title.endswith("at mask ratio δ=0.2")


def test_coincidence_counts_right_edits_that_the_other_also_made():
    def system(*edits):
        judged = tuple(JudgedEdit(*edit, "") for edit in edits)
        return Scores("m2", "", "", "", 0.0, 0.5, (ScoredSentence("a b c d", "", 0, judged),))

    one = system(("tp", 0, 1, "x"), ("tp", 1, 2, "y"), ("tp", 2, 3, ""), ("fp", 4, 4, "z"))
    other = system(("fp", 0, 1, "x"), ("fn", 1, 2, "y"), ("tp", 4, 4, "z"))
    right, shared = corrections.right_and_shared(one, other)
    assert (right, +shared) == ({"substitution": 2, "deletion": 1}, {"substitution": 1})
    assert corrections.right_and_shared(other, one) == ({"insertion": 1}, {"insertion": 1})


def test_case_studies_go_both_ways_and_quote_the_gold(search, simulation):
    (table,) = corrections.case_studies(search)
    assert {row["better"] for row in table.rows} == {"", search.winner, "baseline, fresh seeds"}
    sentence = simulation.test.load().sentences[table.rows[0]["line"] - 1]
    assert [str(row["sentence"]) for row in table.rows[:2]] == [
        sentence.source,
        *sentence.references,
    ]


def test_the_frame_is_tidy_and_its_types_add_up(home, simulation):
    frame = results_frame("search", home.root)
    scored = frame.dropna(subset="type")
    assert not scored.duplicated(["run", "seed", "split", "type"]).any()
    whole, keys = scored["type"] == "overall", ["run_id", "split"]
    sums = [
        part.groupby(keys)[["tp", "fp", "fn"]].sum() for part in (scored[whole], scored[~whole])
    ]
    assert sums[0].equals(sums[1])
    row = scored[whole].set_index(["run", "seed", "split"]).loc["trial 3", 1, "dev"]
    assert row["f05"] == pytest.approx(simulation.scores(simulation.dev, 0.4, 1).value)
    assert (row["kl_weight"], row["synthetic"], row["used_for_selection"]) == (0, True, True)
    assert scored.loc[scored["type"] == "ADV", "f05"].isna().all()
    assert "VERB:SVA" in set(scored["type"])
    assert frame.loc[frame["run"] == "trial 5", "state"].tolist() == ["failed"]


def test_a_table_too_wide_for_the_terminal_is_printed_set_by_set(mixes, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    (table,) = overview.main_results(mixes)
    print_table(table)
    printed = capsys.readouterr().out
    assert printed.count("A & B") == 2
    assert all(text in printed for row in table.texts for text in row)


def test_systems_of_one_network_and_search_share_their_speed(mixes):
    def timed(system, speed):
        settings = {"model.kind": "LSTM" if system.name == "none" else "Transformer", "beam": 5}
        return replace(system, settings=settings, cost={"sentences_per_second": speed})

    study = replace(mixes, systems=[timed(s, 10.0 * n) for n, s in enumerate(mixes.systems, 1)])
    table, plot = cost.cost(study)
    assert [row["sentences a second on dev"].value for row in table.rows] == [10, *[40] * 5]
    assert "practice-dev" in plot.figure.axes[0].get_ylabel()


def test_what_a_study_cannot_show_is_said(search):
    alone = replace(search, winner="", systems=search.having("trial")[:2])
    said = " ".join(reason for section in make_sections(alone) for reason in section.omitted)
    assert "no scored baseline" in said and "needs 4 scored trials" in said
    assert "Only 2 of the grid's 30 points have run." in cautions(replace(alone, grid_size=30))


def test_captions_explain_levels_and_bold():
    assert "native" in explain_groups(whole_name("bea-dev[sample 9]"), "ABN")[0]
    assert explain_groups("essays.m2", "ABN") == []
    row = {("A", "F"): points([0.1]), ("B", "F"): points([0.2])}
    assert "same name" in Table("t", "T", [row], systems_in="groups").typeset_notes[0]
