"""Turns edits of tokens into edits of characters, which keep the author's own spacing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gec_study.corpora.corpus import Edit
from gec_study.correcting.cutting import Cutter, Token
from gec_study.correcting.marks import Mark, found_mark, new_mark

Splice = tuple[int, int, str]


@dataclass
class Splicer:
    """For one sentence of `text`. New quotes and apostrophes are `curly` or straight."""

    text: str
    tokens: list[Token]
    cutter: Cutter
    curly: bool = False

    def splices(self, edits: Sequence[Edit]) -> Iterator[Splice]:
        """For each edit, in order: the characters from start to end, and what replaces them."""
        if self.cutter.unit == "char" and not self.cutter.tokenized:
            yield from map(self._unspaced, edits)
            return
        old = [self._found(index) for index in range(len(self.tokens))]
        new, places = self._corrected(old, edits)
        starts = {edit.start for edit in edits}
        for edit, (first, last) in zip(edits, places, strict=True):
            # An edit rewrites the gaps around it too, but none that is the next edit's.
            to_gap = edit.end == edit.start or edit.end not in starts
            spans = [self._gap(index) for index in range(edit.start, edit.end + to_gap)]
            slots = range(first, last + to_gap)
            spaced = [self._is_spaced(new, slot) for slot in slots]
            if edit.start < edit.end and first < last:
                spaced[0] = self._as_before(old, edit.start, new, first)
                if to_gap:
                    spaced[-1] = self._as_before(old, edit.end, new, last)
            gaps = _shared_out([self.text[start:end] for start, end in spans], spaced)
            words = [*(mark.written for mark in new[first:last]), ""]
            written = "".join(gap + word for gap, word in zip(gaps, words, strict=False))
            end = spans[-1][1] if to_gap else self.tokens[edit.end - 1].end
            yield self._trimmed(spans[0][0], end, written)

    def _unspaced(self, edit: Edit) -> Splice:
        start = self._gap(edit.start)[edit.start < edit.end]
        end = max(start, self._gap(edit.end)[0])
        inner = (self._gap(index) for index in range(edit.start + 1, edit.end))
        breaks = [gap for a, b in inner if _breaks_line(gap := self.text[a:b])]
        return start, end, edit.correction.replace(" ", "") + "".join(breaks[:1])

    def _found(self, index: int) -> Mark:
        token = self.tokens[index]
        if self.cutter.tokenized:
            return Mark(token.text, token.text)
        return found_mark(self.text, token, first=index == 0)

    def _corrected(
        self, old: list[Mark], edits: Sequence[Edit]
    ) -> tuple[list[Mark], list[tuple[int, int]]]:
        """The corrected sentence, and the part of it that each edit wrote."""
        planned: list[Mark | tuple[str, list[Mark]]] = []
        places, done = [], 0
        for edit in edits:
            planned += old[done : edit.start]
            first, replaced = len(planned), old[edit.start : edit.end]
            for word in edit.correction.split():
                moved = next((mark for mark in replaced if mark.token == word), None)
                planned.append(moved or (word, replaced))
                if moved:
                    replaced.remove(moved)
            places.append((first, len(planned)))
            done = edit.end
        planned += old[done:]
        new: list[Mark] = []
        for index, each in enumerate(planned):
            if isinstance(each, Mark):
                new.append(each)
            elif self.cutter.tokenized:
                new.append(Mark(each[0], each[0]))
            else:
                after = [later[0] for later in planned[index + 1 :]]
                new.append(new_mark(each[0], new, after, each[1], self.curly))
        return new, places

    def _gap(self, index: int) -> tuple[int, int]:
        """The space before token `index`. The space around a sentence is not its own."""
        if index == 0:
            return self.tokens[0].start, self.tokens[0].start
        end = self.tokens[index - 1].end
        return end, self.tokens[index].start if index < len(self.tokens) else end

    @staticmethod
    def _is_spaced(marks: list[Mark], index: int) -> bool:
        inside = 0 < index < len(marks)
        return inside and not (marks[index - 1].clings_right or marks[index].clings_left)

    def _as_before(self, old: list[Mark], was: int, new: list[Mark], now: int) -> bool:
        """Where the author departed from the rules, as in "What ?" or "10km", so do we."""
        spaced = self._is_spaced(new, now)
        if not 0 < was < len(old) or spaced != self._is_spaced(old, was):
            return spaced
        start, end = self._gap(was)
        pair = [mark.token for mark in new[now - 1 : now + 1]]
        stays_whole = all(map(str.isalnum, pair)) and self.cutter.words("".join(pair)) == pair
        return start < end or (spaced and not stays_whole)

    def _trimmed(self, start: int, end: int, written: str) -> Splice:
        while start < end and written[:1] == self.text[start] and written[0].isspace():
            start, written = start + 1, written[1:]
        while start < end and written[-1:] == self.text[end - 1] and written[-1].isspace():
            end, written = end - 1, written[:-1]
        return start, end, written


def _shared_out(gaps: list[str], spaced: list[bool]) -> list[str]:
    """The old gaps over the places that need one. Plain spaces go first, and line breaks last."""
    spare = [gap for gap in gaps if gap]
    while len(spare) > sum(spaced):
        spare.remove(min(spare, key=lambda gap: (_breaks_line(gap), gap != " ")))
    kept = iter(spare)
    return [next(kept, " ") if wanted else "" for wanted in spaced]


def _breaks_line(gap: str) -> bool:
    return "\n" in gap or "\r" in gap
