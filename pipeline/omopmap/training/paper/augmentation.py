"""The paper's two augmentations: nouns added to names, and synonyms in positive pairs."""

import re
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

import numpy as np

from omopmap.errors import OmopmapError
from omopmap.matching.lexicon import Lexicon
from omopmap.training.paper.pairs import Mask, Sentences
from omopmap_models.smat.tokens import Text

_WORD = re.compile(r"[^\W\d_]+")
_SWAP_CHANCE = 0.15


@cache
def _tagger() -> Any:
    import spacy

    try:
        return spacy.load("en_core_web_sm", exclude=["parser", "ner", "lemmatizer"])
    except OSError as error:
        raise OmopmapError(
            "Noun augmentation needs spaCy's English model. "
            "Run `python -m spacy download en_core_web_sm`."
        ) from error


def with_nouns(texts: Sequence[Text]) -> list[Text]:
    """Append to each name the nouns of its description that it lacks.

    They are added in reverse order, because a long name is cut, and the column's own words come
    last in the description.
    """
    augmented = []
    for text, tagged in zip(texts, _tagger().pipe(t.description for t in texts), strict=True):
        nouns = dict.fromkeys(w.text for w in reversed(tagged) if w.pos_ in {"NOUN", "PROPN"})
        new = [noun for noun in nouns if noun not in text.name.split()]
        augmented.append(text._replace(name=" ".join([text.name, *new])))
    return augmented


def with_synonyms(
    sentences: Sentences, matches: Mask, lexicon: Lexicon, random: Random
) -> Sentences:
    """Both sides of every match, with some words swapped for a synonym or spelled out."""

    def swap(found: re.Match[str]) -> str:
        word = found[0]
        if word not in lexicon.meanings or random.random() >= _SWAP_CHANCE:
            return word
        term = lexicon.meanings[word]
        others = [other for other in (term, *lexicon.synonyms.get(term, ())) if other != word]
        return random.choice(others or [word])

    def reworded(texts: list[Text], matched: Mask) -> list[Text]:
        return [
            Text(*(_WORD.sub(swap, part) for part in text)) if chosen else text
            for text, chosen in zip(texts, matched, strict=True)
        ]

    return Sentences(
        reworded(sentences.columns, np.any(matches, axis=1)),
        reworded(sentences.fields, np.any(matches, axis=0)),
    )
