import csv
import gzip
import io
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.tokens import match_punctuation, tokenize
from gec_study.errors import GecStudyError, GecStudyWarning

pytestmark = pytest.mark.filterwarnings("error::gec_study.errors.GecStudyWarning")

ROWS = [
    ('" Hi " , she say .', '" Hi " , she says .', '" Hi " , she said .'),
    ("He have a café ; really .", "He has a café ; really .", "He had a café ; really ."),
]
EXPECTED = tuple(Sentence(source, tuple(rest)) for source, *rest in ROWS)
HEADER = ("source", "reference1", "reference2")
PLAIN_TSV = "".join("\t".join(row) + "\n" for row in ROWS)


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


FILES = {
    "plain.tsv": PLAIN_TSV,
    "tabs.txt": PLAIN_TSV,
    "zipped.tsv.gz": gzip.compress(PLAIN_TSV.encode()),
    "numbered.tsv": table([(n, *row) for n, row in enumerate(ROWS)], delimiter="\t"),
    "spreadsheet.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "bare.csv": table(ROWS),
    "semicolons.CSV": "\ufeffsep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "titled.csv": table([("Essays, 2020", "", ""), (), HEADER, ROWS[0], ("", ""), ROWS[1]]),
    "case.csv": table([(" Original Text", "CORRECTION_1", "Correction 2"), *ROWS]),
    "joined.csv": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "shuffled.csv": table(
        [("ref10", "level", "ref2", "src"), *((c, "B1", b, a) for a, b, c in ROWS)]
    ),
    "list.jsonl": json_lines({"id": 1, "source": row[0], "references": row[1:]} for row in ROWS),
    "keys.jsonl": json_lines({"Src": a, "tgt0": b, "tgt1": c, "tgt2": None} for a, b, c in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_sentences(saved, name):
    dataset = Dataset(saved(name, FILES[name]))
    assert dataset.load().sentences == EXPECTED
    assert list(dataset.stream_sources()) == [row[0] for row in ROWS]
    assert dataset.has_references


def test_parallel_files(saved):
    columns = enumerate(zip(*ROWS, strict=True))
    source, *references = [saved(f"{n}.txt", "\n".join(lines) + "\n" * n) for n, lines in columns]
    assert Dataset(source, references).load().sentences == EXPECTED
    with pytest.raises(GecStudyError, match=r"short.txt has 1 lines but .*0.txt has 2"):
        Dataset(source, saved("short.txt", "One .\n")).load()


def test_parallel_files_that_do_not_match_warn(saved):
    source = saved("a.txt", "The cat sleep .\n" * 10)
    with pytest.warns(GecStudyWarning, match="few words in common"):
        Dataset(source, saved("b.txt", "We go home .\n" * 10)).load()
    with pytest.warns(GecStudyWarning, match="line 1 is blank in only one"):
        Dataset(source, saved("c.txt", "\n" + "The cat sleeps .\n" * 9)).load()


@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", "A , b .\n\n"), ("a.csv", 'source\n"A , b ."\n')]
)
def test_sources_alone(saved, name, text):
    dataset = Dataset(saved(name, text))
    assert not dataset.has_references
    assert dataset.load().sources == list(dataset.stream_sources()) == ["A , b ."]


def test_a_title_above_a_table_without_header_is_reported(saved):
    with pytest.warns(GecStudyWarning, match="above line 2"):
        assert Dataset(saved("a.tsv", "My essays\n" + PLAIN_TSV)).load().sentences == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "source,target\n", "is empty"),
        ("a.csv", "source,target\nYes , he go .,Yes , he goes .\n", "line 2: 4 cells"),
        ("a.csv", 'source,target\n"He go .,He goes .\nA .,B .\n', "line 2: unexpected end"),
        ("a.csv", "source,target\nHe go .,\n", "line 2: 'He go .' has no reference"),
        ("a.csv", "source,target\n,He goes .\n", "line 2: the source is empty"),
        ("a.csv", "falsch,richtig\nHe go .,He goes .\n", "line 1: .* neither a known header"),
        ("a.csv", "source,text,target\nweb,He go .,He goes .\n", "more than one could be"),
        ("a.csv", "source,fixed\nHe go .,He goes .\n", "none is a reference"),
        ("a.csv", "source,output,reference\na,b,c\n", "unclear which"),
        ("a.tsv", "He go .\tHe goes .\tB1\n", "neither a known header"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source"\n', "line 2: not JSON"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source": "c"}\n', "line 2: some lines"),
        ("a.jsonl", '{"source": ["a"], "target": "b"}\n', "line 1: the source must be"),
        ("a.json", '[{"source": "a"}, ["b"]]', "record 2: not a JSON object"),
        ("a.xlsx", "PK", "Save the table as CSV"),
    ],
)
def test_unclear_tables_are_refused(saved, name, text, message):
    with pytest.raises(GecStudyError, match=message):
        Dataset(saved(name, text)).load()


TEXT = st.lists(st.sampled_from(["go", "é", '"', ",", ";", "|", "'"]), min_size=1, max_size=4)


@given(
    rows=st.lists(st.tuples(TEXT.map(" ".join), TEXT.map(" ".join)), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_saves_reads_back(tmp_path_factory, rows, delimiter, quoting):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_bytes(table([("src", "tgt"), *rows], delimiter=delimiter, quoting=quoting).encode())
    with warnings.catch_warnings(action="ignore"):  # random pairs are no corrections
        assert Dataset(path).load().sentences == tuple(Sentence(a, (b,)) for a, b in rows)


def test_untokenised_text_warns_and_can_be_tokenised(saved):
    path = saved("a.tsv", "He don't swim, sadly.\tHe doesn't swim, sadly.\n")
    with pytest.warns(GecStudyWarning, match="does not look tokenised"):
        Dataset(path).load()
    assert Dataset(path, tokenize=True).load().sentences == (
        Sentence("He do n't swim , sadly .", ("He does n't swim , sadly .",)),
    )


def test_nlpcc_rows(saved):
    rows = "1\t0\t天很蓝。\n2\t2\t我去了过。\t我去过。\t我去了。\n3\t2\t好的。\t好。\n"
    with pytest.warns(GecStudyWarning, match="line 3: the row does not hold as many"):
        corpus = Dataset(saved("data.train", rows), unit="char").load()
    assert (corpus.unit, corpus.language) == ("char", "zh")
    assert corpus.sentences == (
        Sentence("天 很 蓝 。", ("天 很 蓝 。",)),
        Sentence("我 去 了 过 。", ("我 去 过 。", "我 去 了 。")),
        Sentence("好 的 。", ("好 。",), flawed=True),
    )


def test_mucgec_markers_are_not_taken_for_corrections(saved):
    path = saved("dev.txt", "1\t天很蓝。\t没有错误\n2\t了的吗\t无法标注\n")
    assert Dataset(path, unit="char").load().sentences == (
        Sentence("天 很 蓝 。", ("天 很 蓝 。",)),
        Sentence("了 的 吗", ("了 的 吗",), flawed=True),
    )


def test_the_wrong_unit_is_noticed(saved):
    with pytest.raises(GecStudyError, match="unit 'char'"):
        Dataset(saved("a.txt", "今天的天气非常好。\n")).load()
    with pytest.raises(GecStudyError, match="counts its edits in words"):
        Dataset(saved("words.m2", "S 今天 天气 好 。\n"), unit="char").load()
    with pytest.warns(GecStudyWarning, match="cut into characters"):
        Dataset(saved("characters.m2", "S 天 气 好 。\n")).load()
    with pytest.raises(GecStudyError, match="segment the text yourself"):
        tokenize(["天气好"], "word", "zh")


def test_only_marks_that_the_gold_never_uses_are_rewritten():
    assert match_punctuation(["甲：乙；（丙）"], ["甲 : 乙 ; 丁 ；"]) == ["甲:乙；（丙）"]
