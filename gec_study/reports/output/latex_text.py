"""Any text as LaTeX that prints it."""

import re
import unicodedata

from gec_study.reports.exhibits import MINUS
from gec_study.reports.text import one_line

_GREEK = "alpha beta gamma delta epsilon eta theta lambda mu pi rho sigma tau phi chi omega"
_MATH = {MINUS: "-", "±": r"\pm", "≥": r"\geq", "≤": r"\leq", "×": r"\times", "→": r"\to"}
_MATH |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): f"\\{name}"
    for name in _GREEK.split()
}
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # After the \\ that ends a row, these two would be read as its options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{'"': r"\texttt{\char34}", "`": r"\textasciigrave{}", "–": "--", "“": "``", "”": "''"},
    **{sign: f"${command}$" for sign, command in _MATH.items()},
    **{"\0": r"\allowbreak{}", "F0.5": r"F$_{0.5}$", "--": "-{}-"},
}
_SPECIAL = re.compile("|".join(map(re.escape, _ESCAPES)))
LONGEST_WORD = 16
# pdfLaTeX stops at a character that no loaded package sets up. Within the table it warns instead.
_WARN = (
    r"\expandafter\def\csname UTFviii@undefined@err\endcsname#1{\fbox{?}\PackageWarning{table}"
    r"{A character is missing. Load CJKutf8 for Chinese, or use XeLaTeX}}"
)
_IF_CJK = r"\ifcsname ver@CJKutf8.sty\endcsname"


def escape(text: str, *, breakable: bool = False) -> str:
    """With `breakable`, a line may end inside a very long word, such as a signature."""
    text = one_line(text)
    if breakable:
        text = re.sub(rf"\S{{{LONGEST_WORD}}}(?=\S{{4}})", lambda found: f"{found[0]}\0", text)
    return _SPECIAL.sub(lambda found: _ESCAPES[found[0]], text)


def with_fonts(lines: list[str]) -> list[str]:
    """Escaped lines, with what their characters beyond ASCII need."""
    text = "".join(lines)
    if any(unicodedata.east_asian_width(character) in "WF" for character in text):
        lines = [rf"{_IF_CJK}\begin{{CJK}}{{UTF8}}{{gbsn}}\fi", *lines, rf"{_IF_CJK}\end{{CJK}}\fi"]
    return lines if text.isascii() else [_WARN, *lines]
