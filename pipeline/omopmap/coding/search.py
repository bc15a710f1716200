"""A steward's search of the vocabulary."""

from omopmap.coding.ranking import rank
from omopmap.coding.shortlists import shortlist
from omopmap.schema.codes import ANY, Allowed, Code, Concept
from omopmap.vocabulary import Vocabulary

_LONGEST_ID = 10


def search(
    text: str, vocabulary: Vocabulary, allowed: Allowed = ANY, top: int = 20
) -> list[Concept]:
    """The standard concepts for some words, a vocabulary's code or a concept id."""
    if not (text := text.strip()):
        return []
    found = [standard for _, standard in vocabulary.by_code([text], allowed)[0]]
    if text.isdecimal() and len(text) <= _LONGEST_ID:
        own = [*vocabulary.concepts([int(text)]).values(), *vocabulary.replacements(int(text))]
        found = [*filter(allowed.takes, own), *found]
    ranked = rank(shortlist([Code("", text)], vocabulary, allowed)).top(0, top)
    return list(dict.fromkeys([*found, *(candidate.concept for candidate in ranked)]))[:top]
