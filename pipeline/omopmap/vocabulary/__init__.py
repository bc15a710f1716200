"""The user's OMOP vocabulary: reading Athena's download, indexing it, and looking concepts up."""

from omopmap.vocabulary.concepts import Vocabulary
from omopmap.vocabulary.fields import allowed_for
from omopmap.vocabulary.names import NameIndex
from omopmap.vocabulary.opening import FIXED_DOMAINS, indexed_vocabulary, open_vocabulary
from omopmap.vocabulary.words import split_words

__all__ = [
    "FIXED_DOMAINS",
    "NameIndex",
    "Vocabulary",
    "allowed_for",
    "indexed_vocabulary",
    "open_vocabulary",
    "split_words",
]
