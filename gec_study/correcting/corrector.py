"""Corrects running text: cuts it up, asks the model, and writes the changes back in place."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gec_study.corpora.corpus import Edit
from gec_study.corpora.lines import MAX_TOKENS
from gec_study.correcting.correction import Correction, TextEdit
from gec_study.correcting.cutting import Cutter, Token
from gec_study.correcting.marks import prefers_curly
from gec_study.correcting.splicing import Splicer
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.scoring.annotation.annotate import annotator_identity, ask_errant
from gec_study.scoring.annotation.plain_annotator import plain_edits

if TYPE_CHECKING:
    from gec_study.decoding.rewriter import Rewriter

Edits = dict[str, list[Edit]]

_ADDRESS = re.compile(r"://|^www\.|\w@\w")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Corrector:
    """With `errant`, edits get its types. The corrected text is the same either way."""

    rewriter: "Rewriter"
    cutter: Cutter
    beam: int
    max_length: int
    errant: bool = False

    def correct_each(self, texts: Sequence[str]) -> list[Correction]:
        """The sentences of all the texts share the model's batches."""
        cut = [(text, self._sentences(text, line=1)) for text in texts]
        edits = self._edits(tokens for _, sentences in cut for tokens in sentences)
        return [self._spliced(text, sentences, edits, False)[0] for text, sentences in cut]

    def stream(self, blocks: Iterable[str]) -> Iterator[Correction]:
        """Corrections whose sources, joined, are the blocks joined."""
        line, curly = 1, False
        for text in self.cutter.passages(blocks):
            sentences = self._sentences(text, line)
            correction, curly = self._spliced(text, sentences, self._edits(sentences), curly)
            yield correction
            line += text.count("\n")

    def _sentences(self, text: str, line: int) -> list[list[Token]]:
        """Those that the model is asked about."""
        if _SURROGATE.search(text):
            raise GecStudyError("The text holds a lone surrogate, which is no character.")
        sentences, wanted = list(self.cutter.sentences(text)), []
        encoded = self.rewriter.subwords.encode([_joined(tokens) for tokens in sentences])
        for tokens, pieces in zip(sentences, encoded, strict=True):
            if len(pieces) - 1 > self.max_length or len(tokens) > MAX_TOKENS:
                number = line + text.count("\n", 0, tokens[0].start)
                warnings.warn(
                    f"Line {number}: a sentence of {len(tokens):,} tokens is left as it is. "
                    f"The model takes up to {self.max_length:,} subword pieces.",
                    GecStudyWarning,
                    stacklevel=1,
                )
            elif self.cutter.tokenized or any(map(str.isalpha, _joined(tokens))):
                wanted.append(tokens)
        return wanted

    def _edits(self, sentences: Iterable[list[Token]]) -> Edits:
        sources = list(dict.fromkeys(map(_joined, sentences)))
        outputs = (
            self.rewriter.rewrite(sources, self.beam, cut=self.cutter.spaced) if sources else []
        )
        pairs = zip(sources, outputs, strict=True)
        edits = {source: found for source, out in pairs if (found := self._trusted(source, out))}
        return _typed(edits) if self.errant and edits else edits

    def _spliced(
        self, text: str, sentences: list[list[Token]], edits: Edits, curly: bool
    ) -> tuple[Correction, bool]:
        """Also gives whether the last quotes were curly, for the text that follows."""
        found = []
        for tokens in sentences:
            curly = prefers_curly(text[tokens[0].start : tokens[-1].end], curly)
            if its_edits := edits.get(_joined(tokens)):
                splices = Splicer(text, tokens, self.cutter, curly).splices(its_edits)
                found += [
                    TextEdit(start, end, text[start:end], written, edit.type)
                    for edit, (start, end, written) in zip(its_edits, splices, strict=True)
                    if written != text[start:end]  # the model only cut it into other tokens
                ]
        return Correction(text, tuple(found)), curly

    def _trusted(self, source: str, output: str) -> list[Edit]:
        """In running text no sentence vanishes, and no web or mail address changes."""
        if self.cutter.unit == "char":
            output = " ".join("".join(output.split()))
        edits, tokens = list(plain_edits(source, output)), source.split()
        if self.cutter.tokenized:
            return edits
        safe = [e for e in edits if not any(map(_ADDRESS.search, tokens[e.start : e.end]))]
        return safe if output.strip() else []


def has_errant() -> bool:
    try:
        annotator_identity("errant")
    except GecStudyError as error:
        remedy = str(error).partition(", or use")[0]
        warnings.warn(f"{remedy}. Until then, edits have plain types.", GecStudyWarning, 1)
        return False
    return True


def _joined(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens)


def _typed(edits: Edits) -> Edits:
    jobs = {}
    for source, found in edits.items():
        tokens, spans, shift = source.split(), [], 0
        for edit in found:
            start, new = edit.start + shift, edit.correction.split()
            tokens[start : edit.end + shift] = new
            spans.append((edit.start, edit.end, start, start + len(new)))
            shift += len(new) - (edit.end - edit.start)
        jobs[source] = (source, " ".join(tokens), tuple(spans))
    answers = ask_errant("classify", list(jobs.values()))
    return {
        source: [
            replace(edit, type=typed.type)
            for edit, typed in zip(edits[source], answers[job], strict=True)
        ]
        for source, job in jobs.items()
    }
