"""MultiGEC-2025's Markdown files, where each essay follows a line `### essay_id = ID`.

An essay is read as one sentence, as the shared task scores it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.lines import stream_lines, write_text
from gec_study.errors import GecStudyError

HEADING = re.compile(r"[\s\ufeff]*#+\s*essay_id\s*=[^\S\r\n]*(\S[^\r\n]*?)\s*", re.IGNORECASE)
# The files of sources are named like sv-swell_gold-orig-dev.md.
SOURCE_NAME = re.compile(r"([a-z]{2})-.+-orig-\w+\.md")


def has_essays(path: Path) -> bool:
    return bool(HEADING.fullmatch(next(filter(str.strip, stream_lines(path)), "")))


def read_essays(path: Path) -> dict[str, str]:
    """The texts by id, in the file's order."""
    essays: dict[str, list[str]] = {}
    lines = None
    for number, line in enumerate(stream_lines(path), 1):
        if heading := HEADING.fullmatch(line):
            if heading[1] in essays:
                raise GecStudyError(
                    f"{path}, line {number}: essay {heading[1]!r} stands twice. Keep one."
                )
            lines = essays[heading[1]] = []
        elif "essay_id" in line or (lines is None and line.strip()):
            raise GecStudyError(
                f"{path}, line {number}: expected a line like '### essay_id = 1', found "
                f"{line[:60]!r}. Start each essay with one, on a line of its own."
            )
        elif lines is not None:
            lines.append(line)
    return {name: "\n".join(lines).strip() for name, lines in essays.items()}


def stream_essays(paths: Sequence[Path], tokenize: bool) -> Iterator[Sentence]:
    """A file of references may lack an essay. The first that has it then stands in."""
    sources = read_essays(paths[0])
    references = [_read_beside(path, sources, paths[0]) for path in paths[1:]]
    for name, source in sources.items():
        given = [texts[name] for texts in references if texts.get(name)]
        if references and not given:
            raise GecStudyError(
                f"Essay {name!r} of {paths[0]} has no reference. Give the file that holds one."
            )
        texts = [source, *(texts.get(name) or given[0] for texts in references)]
        first, *others = (essay_tokens(text, tokenize) for text in texts)
        yield Sentence(first, tuple(others))


def read_corrected_essays(path: Path, sources: Path) -> list[str]:
    """A system's essays, in the order of `sources`."""
    wanted = read_essays(sources)
    texts = _read_beside(path, wanted, sources)
    if absent := [name for name in wanted if name not in texts]:
        raise GecStudyError(
            f"{path} lacks essay {absent[0]!r} of {sources} ({len(absent):,} such in all). Give "
            "every essay, unchanged if the system has no answer."
        )
    return [texts[name] for name in wanted]


def write_essays(path: Path, essays: Mapping[str, str]) -> None:
    write_text(path, "".join(f"### essay_id = {name}\n{text}\n\n" for name, text in essays.items()))


def essay_tokens(text: str, tokenize: bool) -> str:
    """With `tokenize`, cut by syntok in every language, as the shared task's scorer does."""
    if tokenize:
        from syntok.tokenizer import Tokenizer

        # A token's text includes a hyphen that stood before it.
        text = " ".join(map(str, Tokenizer().tokenize(text + "\n")))
    return " ".join(text.split())


def _read_beside(path: Path, sources: Mapping[str, str], source_path: Path) -> dict[str, str]:
    texts = read_essays(path)
    if foreign := [name for name in texts if name not in sources]:
        raise GecStudyError(
            f"{path} has an essay {foreign[0]!r}, which {source_path} lacks. Check that the two "
            "are of one corpus and split."
        )
    return texts
