"""Splits raw text into sentences, and says why one is unfit to be a correct target."""

import html
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from gec_study.corpora.raw_text import paragraphs
from gec_study.corpora.tokens import plain_punctuation

_BOUNDARY = re.compile(r"""[.!?]["')]*(?= ["(]?(\w))|[。！？]+[”’」』）]*""")
_ABBREVIATION = re.compile(
    r"(?:^|[ (.\"-])(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Col|Lt|Capt|Sgt|Rev|Gov|Sen|Rep"
    r"|Nos?|Vol|Fig|Op|Inc|Ltd|Co|Corp|Bros|vs|cf|ca|pp|al|approx)$"
)
_URL = re.compile(r"://|www\.|\w@\w+\.\w")
_MARKUP = re.compile(r"[<>{}\[\]|\\^_*=~\x00-\x1f\ud800-\udfff\ufffd]|&#?\w+;|^[#:;]")
_ENDING = re.compile(r"""(?:[.!?](?: ?["')])*|[。！？][”’」』）]*)$""")
_TOKENISED_ENDING = re.compile(r""" [.!?](?: ["')])*$""")
# What an extractor leaves where it removed a template: "Oslo (; ) lies  , north".
_GAP = re.compile(r'\([ ,;:)]|[ ,;:]\)| [,;.](?: |$)|,,|""')
_NOT_LETTERS = re.compile(r"[\W\d]+")


class Candidate(NamedTuple):
    """`fault` is the reason to drop it, if there is one."""

    text: str
    tokenised: bool
    fault: str | None = None


def candidates(path: Path, language: str) -> Iterator[Candidate]:
    remaining = paragraphs(path)
    opening = list(islice(remaining, 100))
    tokenised = 2 * sum(bool(_TOKENISED_ENDING.search(text[-20:])) for text in opening) > len(
        opening
    )
    for paragraph in chain(opening, remaining):
        text = " ".join(html.unescape(paragraph).split())
        if language != "zh":
            text = plain_punctuation(text)
        for sentence in [text] if tokenised else split_sentences(text):
            yield Candidate(sentence, tokenised, _fault(sentence, tokenised))


def split_sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for boundary in _BOUNDARY.finditer(paragraph):
        if following := boundary[1]:
            before = paragraph[max(0, boundary.start() - 10) : boundary.start()]
            if following.islower() or (boundary[0] == "." and _ABBREVIATION.search(before)):
                continue
        yield paragraph[start : boundary.end()].strip()
        start = boundary.end()
    if rest := paragraph[start:].strip():
        yield rest


def _fault(sentence: str, tokenised: bool) -> str | None:
    if _URL.search(sentence):
        return "url"
    if _MARKUP.search(sentence):
        return "markup"
    first = sentence.lstrip("\"'(“ ")[:1]
    if not first.isalnum() or first.islower() or not _ENDING.search(sentence[-20:]):
        return "not a sentence"
    if sentence.count("(") != sentence.count(")") or sentence.count('"') % 2:
        return "unclosed bracket or quote"
    if not tokenised and _GAP.search(sentence):
        return "words missing"
    if 5 * len(_NOT_LETTERS.sub("", sentence)) < 3 * (len(sentence) - sentence.count(" ")):
        return "few letters"
    return None
