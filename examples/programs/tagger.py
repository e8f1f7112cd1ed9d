"""A stand-in for GECToR's predict.py, with its flags. It tags each word by counts, not by BERT."""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from pathlib import Path

from gec_study import Dataset

# For a word and the one before it, how often each text took its place.
counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)


def contexts(words: list[str]) -> list[tuple[str, str]]:
    return list(zip(["", *words], words, strict=False))


def learn(source: list[str], target: list[str]) -> None:
    tags = list(source)
    for change, i, j, k, m in SequenceMatcher(None, source, target).get_opcodes():
        if change == "insert" and i < len(source):
            tags[i] = " ".join([*target[k:m], source[i]])
        elif change in ("replace", "delete"):
            tags[i:j] = [" ".join(target[k:m])] + [""] * (j - i - 1)
    for context, tag in zip(contexts(source), tags, strict=True):
        counts[context][tag] += 1


def best_tag(context: tuple[str, str], keep_bias: float, least: float) -> str:
    seen, word = counts[context], context[1]
    chances = {word: 0.0} | {tag: count / (seen.total() + 1) for tag, count in seen.items()}
    best = max(chances, key=lambda tag: chances[tag] + keep_bias * (tag == word))
    return best if chances[best] >= least else word


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--input_file", type=Path, required=True)
    parser.add_argument("--output_file", type=Path, required=True)
    parser.add_argument("--additional_confidence", type=float, default=0)
    parser.add_argument("--min_error_probability", type=float, default=0)
    given = parser.parse_args()
    for sentence in Dataset("practice-train").load().sentences:
        learn(sentence.source.split(), sentence.references[0].split())
    limits = given.additional_confidence, given.min_error_probability
    with given.output_file.open("w", encoding="utf-8") as output:
        for line in given.input_file.read_text(encoding="utf-8").splitlines():
            print(*(best_tag(each, *limits) for each in contexts(line.split())), file=output)
