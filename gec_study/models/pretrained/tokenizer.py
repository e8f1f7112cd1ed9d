"""A pretrained model's own tokeniser, which is given ordinary text and not tokens."""

import json
import shutil
from abc import abstractmethod
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from typing import Any

from gec_study.corpora.tokens import characters, word_tokenizer, written_words
from gec_study.models.pieces import UNKNOWN_TEXT, Cut, Pieces
from gec_study.models.pretrained.loading import require_extra
from gec_study.models.subwords import END, MASK, UNKNOWN
from gec_study.scoring.retokenize import cut_like

# Holds the files that transformers needs beside the weights, and our summary of its config.
FOLDER = "pretrained"
SUMMARY = "summary.json"


class NaturalPieces(Pieces):
    """Joins tokens into ordinary text for the model, and cuts its output into tokens again."""

    @abstractmethod
    def ids_of(self, text: str) -> list[int]: ...

    @abstractmethod
    def text_of(self, ids: Sequence[int]) -> str:
        """With its line breaks."""

    def natural(self, line: str) -> str:
        return " ".join(map("".join, self._words(line)))

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return [[*self.ids_of(self.natural(line)), END] for line in lines]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self.text_of(ids).split())

    def rewritten(self, source: str, ids: Sequence[int], cut: Cut | None = None) -> str:
        return self.tokenized(source, self.decode(ids), cut)

    def tokenized(self, source: str, output: str, cut: Cut | None = None) -> str:
        """Words that were copied get their source's tokens back, and new words are cut alike."""
        if output == self.as_seen([source])[0]:
            return source
        if self.unit == "char":
            return self.keep_unspellable(source, characters(output))
        words, after, tokens = self._words(source), output.split(), []
        seen = [self.decode(self.ids_of("".join(word))) for word in words]
        for change, i, j, k, m in SequenceMatcher(None, seen, after, autojunk=False).get_opcodes():
            before = " ".join(token for word in words[i:j] for token in word)
            if change == "equal":
                tokens.append(before)
            else:
                new = cut_like(" ".join(after[k:m]), source, cut or word_tokenizer("en"))
                tokens += self.keep_unspellable(before, new).split()
        return " ".join(tokens) or source

    def _words(self, line: str) -> list[list[str]]:
        return [line.split()] if self.unit == "char" else written_words(line.split())


class PretrainedPieces(NaturalPieces):
    """The model's special tokens are swapped into the ids of ours. Other tokens keep theirs."""

    def __init__(self, folder: Path) -> None:
        require_extra()
        from tokenizers import Tokenizer

        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.config = json.loads(self.files[SUMMARY])
        self.unit = self.config["unit"]
        self._tokenizer: Any = Tokenizer.from_buffer(self.files["tokenizer.json"])
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        self.theirs = list(range(len(self)))
        for ours, theirs in enumerate(self.config["marks"]):
            other = self.theirs.index(theirs)
            self.theirs[ours], self.theirs[other] = theirs, self.theirs[ours]
        self.ours = sorted(range(len(self)), key=self.theirs.__getitem__)
        # Text such as "</s>" must not become a special token, and those are no text.
        added = self._tokenizer.get_added_tokens_decoder()
        self._no_text = {
            *self.config["marks"],
            *(index for index, token in added.items() if token.special),
            *range(self._tokenizer.get_vocab_size(), len(self)),
        }

    def __len__(self) -> int:
        return self.config["vocab_size"]

    def save(self, folder: Path) -> None:
        shutil.rmtree(folder / FOLDER, ignore_errors=True)
        (folder / FOLDER).mkdir()
        for name, content in self.files.items():
            (folder / FOLDER / name).write_bytes(content)

    def ids_of(self, text: str) -> list[int]:
        found = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [UNKNOWN if index in self._no_text else self.ours[index] for index in found]

    def word_ids(self, word: str) -> list[int]:
        return self.ids_of(word if self.unit == "char" else f" {word}")

    def text_of(self, ids: Sequence[int]) -> str:
        theirs = (self.theirs[index] for index in ids if index > MASK or index == UNKNOWN)
        pieces: list[str] = []
        for unknown, run in groupby(theirs, self._no_text.__contains__):
            pieces += [UNKNOWN_TEXT] if unknown else map(self._tokenizer.id_to_token, run)
        return self._tokenizer.decoder.decode(pieces)
