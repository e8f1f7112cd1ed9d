"""The expected edits and counts are those of ChERRANT's own scripts on these sentences."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_study import Dataset, GecStudyError, score
from gec_study.corpora.edits import apply_edits
from gec_study.corpora.tokens import characters
from gec_study.scoring.cherrant.alignment import cheapest_alignments
from gec_study.scoring.cherrant.annotator import MOST_ALIGNMENTS, cherrant_edits
from gec_study.scoring.cherrant.costs import substitution_cost
from gec_study.scoring.cherrant.merging import edits_of
from gec_study.scoring.inputs import open_gold, score_file
from gec_study.scoring.scores import Counts

EDITS = {
    ("她养了一个猫。", "她养了一只猫。"): "4 5 S 只",
    ("我们去去公园。", "我们去公园。"): "2 3 R ",
    ("天冷，多穿。", "天冷了，多穿衣服。"): "2 2 M 了; 5 5 M 衣服",
    ("我吃饭在家。", "我在家吃饭。"): "1 5 W 在家吃饭",
    ("旅行我想明年去南方。", "我想明年去南方旅行。"): "0 9 W 我想明年去南方旅行",
    ("茶比咖啡贵。", "咖啡比茶贵。"): "0 4 W 咖啡比茶",
    ("他来了，吗。", "他来了吗，。"): "3 5 W 吗，",
    ("这里有书。", "這裡有書。"): "",
    ("他给了。", "他给了[缺失成分]。"): "3 3 M [缺失成分]",
}
GOLD = [
    ("她养了一个猫。", "她养了一只猫。", "她养了猫。"),
    ("我吃饭在家：好。", "我在家吃饭：好。"),
    ("今天很冷。", "没有错误"),
    ("桌子的跑蓝。", "无法标注"),
]
OUTPUT = ["她养了猫。", "我吃饭在家：好。", "今天太冷。", "桌子很蓝。"]


def rows(path, table):
    lines = ("\t".join((str(number), *cells)) + "\n" for number, cells in enumerate(table, 1))
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("pair", EDITS)
def test_edits(pair):
    (edits,) = cherrant_edits([tuple(map(characters, pair))])
    shown = (f"{e.start} {e.end} {e.type} {e.correction.replace(' ', '')}" for e in edits)
    assert "; ".join(shown) == EDITS[pair]


@settings(max_examples=60)
@given(*[st.text("我你他好，", max_size=7)] * 2)
def test_every_alignment_s_edits_give_the_target(source, target):
    alignments = list(cheapest_alignments(source, target, substitution_cost))
    assert alignments
    for spans in alignments:
        assert apply_edits(source, edits_of(spans, source, target)) == (" ".join(target), [])


def test_countless_ties_are_cut_short():
    source, target = ("甲乙。丙丁！" * 15, "乙甲。丁丙！" * 15), ("左右上" * 30, "右左中" * 30)
    for edits in cherrant_edits([tuple(map(characters, pair)) for pair in (source, target)]):
        assert 0 < len(edits) <= 90 * MOST_ALIGNMENTS


def test_lines_and_rows_score_alike_and_what_nobody_could_annotate_is_skipped(tmp_path):
    gold = open_gold(str(rows(tmp_path / "gold.txt", GOLD)))
    scores = score(OUTPUT, gold, "cherrant")
    assert scores.total == Counts(1, 1, 1) and not scores.caveats
    assert scores.by_type() == {"R": Counts(1, 0, 0), "S": Counts(0, 1, 0), "W": Counts(0, 0, 1)}
    table = [(row[0], text) for row, text in zip(GOLD, OUTPUT, strict=True)]
    assert score_file(rows(tmp_path / "pred.txt", table), gold, "cherrant") == scores
    saved = "".join(f'"{n}.0"\t"{one}"\t"{other}"\t\n' for n, (one, other) in enumerate(table))
    (tmp_path / "pred.txt").write_text(saved, encoding="utf-8")
    assert score_file(tmp_path / "pred.txt", gold, "cherrant") == scores
    perfect = [(source, first) for source, first, *_ in GOLD[:3]] + [(GOLD[3][0],) * 2]
    assert score_file(rows(tmp_path / "pred.txt", perfect), gold, tokenize=True).value == 1
    for wrong, message in [
        (table[::-1], "line 1: the source is not"),
        (table[:3], "3 rows"),
        ([*table[:3], GOLD[0]], "line 4: 4 columns"),
    ]:
        with pytest.raises(GecStudyError, match=message):
            score_file(rows(tmp_path / "pred.txt", wrong), gold, "cherrant")


def m2(path, *blocks):
    text = "\n\n".join("\n".join(block) for block in blocks) + "\n"
    Path(path).write_text(text.replace("@", "|||REQUIRED|||-NONE-|||"), encoding="utf-8")
    return path


@pytest.mark.filterwarnings("ignore:.*overlaps another")
@pytest.mark.parametrize("colon", "：:")
def test_m2_files_are_counted_as_they_stand(tmp_path, colon):
    two_ways = [
        *("T0-A0 看 ： 书 本", "A 2 3|||S|||书 本@0"),
        *("T0-A1 看 ： 书 本", "A 2 3|||S|||书本@0", "A 0 0|||M|||请@0"),
    ]
    unannotated = ["S 桌 蓝", "T0 无法标注", "A -1 -1|||NA|||-NONE-@0"]
    beside = ["T1-A0 椅 红", "A 0 1|||S|||椅@1", "A 1 2|||S|||红@1"]
    changed = ["S 桌 蓝", "T0-A0 桌", "A 1 2|||R|||-NONE-@0"]
    blocks = [f"S 看 {colon} 报", *two_ways[:4]], unannotated, unannotated + beside
    gold = open_gold(str(m2(tmp_path / "ref.m2.char", *blocks)))
    output = m2(tmp_path / "hyp.m2.char", ["S 看 ： 报", *two_ways], changed, changed)
    scores = score_file(output, gold)
    assert (scores.metric, scores.total) == ("cherrant", Counts(2, 2, 1))
    assert scores.hypotheses[0] == f"看 {colon} 书 本"


def test_it_needs_chinese_in_characters():
    with pytest.raises(GecStudyError, match="Chinese by characters"):
        score(["a"], Dataset("practice-dev").sample(1), "cherrant")
