"""Reads the bytes of a file or pipe as text, and finds a bad one before anything is corrected."""

import codecs
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from select import select

from gec_study.errors import GecStudyError

# A pipe is checked until it pauses this long, as its writer may be waiting for an answer.
_PAUSE_SECONDS = 0.5
_MOST_BYTES_AHEAD = 64 << 20


def text_blocks(source: BufferedIOBase, name: str, size: int) -> Iterator[str]:
    """The text in blocks of up to `size` bytes. All that is there already is checked at once."""
    read = partial(source.read1, size)
    if source.seekable():
        start = source.tell()
        deque(_decoded(iter(read, b""), name), maxlen=0)
        source.seek(start)
        return _decoded(iter(read, b""), name)
    ahead, held, ended = [], 0, False
    while not (ended or source.isatty()) and held < _MOST_BYTES_AHEAD:
        if not select([source], [], [], _PAUSE_SECONDS)[0]:
            break
        ahead.append(read())
        held, ended = held + len(ahead[-1]), not ahead[-1]
    deque(_decoded(ahead, name, whole=ended), maxlen=0)
    rest = iter(()) if ended else iter(read, b"")
    return _decoded(chain(ahead, rest), name, advice=" The output so far is incomplete.")


def _decoded(
    blocks: Iterable[bytes], name: str, whole: bool = True, advice: str = ""
) -> Iterator[str]:
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    for block in chain(blocks, [None] * whole):
        try:
            text, nul, _ = decoder.decode(block or b"", final=block is None).partition("\0")
            bad = bool(nul)
        except UnicodeDecodeError as error:
            text, bad = error.object[: error.start].decode(), True
        line += text.count("\n")
        if bad:
            raise GecStudyError(
                f"{name}, line {line}: not UTF-8 text. Save it as plain UTF-8.{advice}"
            )
        if text:
            yield text
