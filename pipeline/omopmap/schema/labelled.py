"""A dictionary with its known mapping: training and evaluation data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from omopmap.hashing import digest
from omopmap.schema.catalogue import load_cdm, translate
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Pair
from omopmap.schema.names import Key
from omopmap.schema.settling import settled_columns


@dataclass(frozen=True)
class LabelledSource:
    """A dictionary whose right answers are known."""

    name: str
    family: str
    """A group of related sources. After training on one, no other in it counts as unseen."""
    dictionary: Dictionary
    answers: Mapping[Key, frozenset[Key]]
    """Each column's fields, by CDM 5.4's names; empty means "maps to nothing". A column that is
    absent is unknown: neither a positive nor a negative."""
    labelled_fields: frozenset[Key] | None = None
    """The only fields that the labellers considered, where that is not all of them."""
    complete: bool = True
    """False where the dictionary lists mapped columns only."""
    invented: bool = False
    """True where a model gave the labels, whether or not it also wrote the dictionary."""
    weight: float = 1
    """How much more often than others of its size it is drawn in training."""

    @property
    def digest(self) -> str:
        """A hash of all that a model can learn from the source."""
        answers = sorted((column, sorted(fields)) for column, fields in self.answers.items())
        return digest(self.family, self.dictionary.digest, answers)


def to_labelled(
    name: str, family: str, dictionary: Dictionary, pairs: Iterable[Pair]
) -> LabelledSource:
    """The columns that `pairs` settle, in CDM 5.4's names. The others are unknown."""
    cdm, answers = load_cdm(), {}
    for column, own in settled_columns(pairs).items():
        fields = [translate(pair.target, cdm) for pair in own if pair.target_column]
        if any(fields) or not fields:
            answers[column] = frozenset(filter(None, fields))
    return LabelledSource(name, family, dictionary, answers)
