"""Attributes as batches of sub-word tokens."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from omopmap_models.smat.config import Config

Ints = NDArray[np.int64]


class Text(NamedTuple):
    """One side of a sentence pair."""

    name: str
    description: str


class Batch(NamedTuple):
    """Each row of `tokens` is a name, then its description, then padding."""

    tokens: Ints
    name_length: Ints
    length: Ints


class Tokeniser:
    def __init__(self, file: Path, config: Config) -> None:
        self._tokenizer = Tokenizer.from_file(str(file))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._start, self._end = self._tokenizer.encode("").ids
        self._config = config

    def _ids(self, texts: list[str], most: int) -> list[list[int]]:
        # Cut very long texts before tokenising. The tokens that are kept all lie before the cut.
        texts = [text[: most * 20] for text in texts]
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids[:most] for encoding in encodings]

    def batches(self, texts: Sequence[Text], size: int) -> Iterator[tuple[Ints, Batch]]:
        """Batches of `size` texts of like length, each with its texts' positions.

        Names and descriptions end in a special token, so neither is ever empty.
        """
        names = self._ids([text.name for text in texts], self._config.name_tokens)
        descriptions = self._ids([t.description for t in texts], self._config.description_tokens)
        rows = [
            [self._start, *name, self._end, *description, self._end]
            for name, description in zip(names, descriptions, strict=True)
        ]
        name_length = np.array([len(name) + 2 for name in names], np.int64)
        length = np.array([len(row) for row in rows], np.int64)
        order = np.argsort(length, kind="stable")
        for start in range(0, len(rows), size):
            at = order[start : start + size]
            tokens = np.zeros((len(at), length[at].max()), np.int64)
            for row, i in zip(tokens, at, strict=True):
                row[: length[i]] = rows[i]
            yield at, Batch(tokens, name_length[at], length[at])
