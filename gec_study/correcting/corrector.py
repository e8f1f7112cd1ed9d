"""Corrects running text: cuts it up, asks the model, and writes the changes back in place."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gec_study.corpora.corpus import Edit
from gec_study.corpora.lines import MAX_TOKENS
from gec_study.correcting.correction import Correction, TextEdit
from gec_study.correcting.cutting import Cutter, Token
from gec_study.correcting.marks import prefers_curly
from gec_study.correcting.safeguards import safe_edits
from gec_study.correcting.splicing import Splicer
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.scoring.annotation.annotate import annotator_identity, ask_errant
from gec_study.scoring.annotation.plain_annotator import plain_edits

Edits = dict[str, list[Edit]]

_ADDRESS = re.compile(r"://|^www\.|\w@\w")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Corrector:
    """With `errant`, edits get its types. The corrected text is the same either way."""

    rewrite: Callable[[list[str]], list[str]]
    cutter: Cutter
    errant: bool = False
    # A network's subword pieces, and how many of them it takes.
    encode: Callable[[list[str]], list[list[int]]] | None = None
    max_length: int = 0

    def correct_each(self, texts: Sequence[str]) -> list[Correction]:
        """The sentences of all the texts share the model's batches."""
        cut = [(text, self._sentences(text, line=1)) for text in texts]
        edits, faults = self._edits(tokens for _, sentences in cut for tokens in sentences)
        for text, sentences in cut:
            _warn_of(faults, text, sentences, line=1)
        return [self._spliced(text, sentences, edits, False)[0] for text, sentences in cut]

    def stream(self, blocks: Iterable[str]) -> Iterator[Correction]:
        """Corrections whose sources, joined, are the blocks joined."""
        line, curly = 1, False
        for text in self.cutter.passages(blocks):
            sentences = self._sentences(text, line)
            edits, faults = self._edits(sentences)
            _warn_of(faults, text, sentences, line)
            correction, curly = self._spliced(text, sentences, edits, curly)
            yield correction
            line += text.count("\n")

    def _sentences(self, text: str, line: int) -> list[list[Token]]:
        """Those that the model is asked about."""
        if _SURROGATE.search(text):
            raise GecStudyError("The text holds a lone surrogate, which is no character.")
        sentences, wanted = list(self.cutter.sentences(text)), []
        encoded = self.encode(list(map(_joined, sentences))) if self.encode else None
        for index, tokens in enumerate(sentences):
            limit = f"{MAX_TOKENS:,} tokens" if len(tokens) > MAX_TOKENS else ""
            if encoded and len(encoded[index]) - 1 > self.max_length:
                limit = f"{self.max_length:,} subword pieces"
            if limit:
                left = f"a sentence of {len(tokens):,} tokens is left as it is"
                _warn(f"{left}. The model takes up to {limit}.", text, tokens, line)
            elif self.cutter.tokenized or any(map(str.isalpha, _joined(tokens))):
                wanted.append(tokens)
        return wanted

    def _edits(self, sentences: Iterable[list[Token]]) -> tuple[Edits, dict[str, str]]:
        """Also gives what the model did wrong, for each sentence where it was overruled."""
        sources = list(dict.fromkeys(map(_joined, sentences)))
        pairs = zip(sources, self.rewrite(sources) if sources else [], strict=True)
        trusted = {source: self._trusted(source, output) for source, output in pairs}
        edits = {source: found for source, (found, _) in trusted.items() if found}
        faults = {source: fault for source, (_, fault) in trusted.items() if fault}
        return _typed(edits) if self.errant and edits else edits, faults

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

    def _trusted(self, source: str, output: str) -> tuple[list[Edit], str]:
        """In running text no clause comes or goes, and no web or mail address changes."""
        if self.cutter.unit == "char":
            output = " ".join("".join(output.split()))
        edits, tokens = list(plain_edits(source, output)), source.split()
        if self.cutter.tokenized or not edits:
            return edits, ""
        edits, fault = safe_edits(source, output, edits, self.cutter.unit)
        return [e for e in edits if not any(map(_ADDRESS.search, tokens[e.start : e.end]))], fault


def _warn_of(faults: dict[str, str], text: str, sentences: list[list[Token]], line: int) -> None:
    for tokens in sentences:
        if fault := faults.get(_joined(tokens)):
            _warn(f"the model {fault}, so the writer's words are kept.", text, tokens, line)


def _warn(message: str, text: str, tokens: list[Token], line: int) -> None:
    number = line + text.count("\n", 0, tokens[0].start)
    warnings.warn(f"Line {number}: {message}", GecStudyWarning, stacklevel=1)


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
