from benchmarks.pruning.__main__ import replay, rules


def point(level, final):
    return {"curves": {"loss": [level] * 4}, "f05_chosen_by": {"loss": final}}


def test_the_replay_counts_the_epochs_spent_and_the_score_of_a_slow_starter():
    rule, faithful = rules(4)["median, from epoch 1"], [point(n, 20 - n) for n in range(8)]
    outcome = replay(faithful, rule, "loss", "loss", orders=10)
    assert outcome.lost == 0 and (3 * 4 + 5) / 32 <= outcome.spent < 1
    assert replay([*faithful, point(99, 30)], rule, "loss", "loss", orders=10).lost > 3
