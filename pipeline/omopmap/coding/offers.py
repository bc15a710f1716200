"""Concepts that a code is offered for other reasons than its name: its code, or a precedent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from omopmap.schema.codes import Allowed, Code, Concept, RankedConcept
from omopmap.vocabulary import Vocabulary, split_words

_EXACT, _BARE_CODE, _REPLACEMENT, _PRECEDENT, _PRECEDENT_ELSEWHERE = 0.99, 0.5, 0.9, 0.6, 0.3
"""The share of the probability that each takes. The ranker divides the rest."""
_AGREES = 0.55
"""The cosine from which a code's name agrees with the concept that has the same code."""
_SHORTEST_NUMBER = 4


@dataclass(frozen=True, slots=True)
class Precedent:
    """An approved answer in another source's release."""

    code: Code
    concept_ids: tuple[int, ...]
    source: str


def by_code(
    codes: Sequence[Code], vocabulary: Vocabulary, allowed: Allowed, declared: Sequence[str]
) -> dict[int, list[RankedConcept]]:
    """The standard concepts of the codes that are a vocabulary's own, by position.

    A local code such as `1191` may be some vocabulary's by chance. So a match counts only if its
    vocabulary is declared, or its name agrees, or the list as a whole is of that vocabulary.
    Otherwise it is an even chance for a code with no name, and nothing for one with a name.
    """
    found = vocabulary.by_code([code.code for code in codes], allowed, declared)
    matches = [(i, own, standard) for i, pairs in enumerate(found) for own, standard in pairs]
    named = [(i, own) for i, own, _ in matches if _is_named(codes[i]) and not declared]
    encode = vocabulary.names.encoder.encode
    vectors = encode([codes[i].name for i, _ in named]) * encode([own.name for _, own in named])
    agreement = dict(zip(named, vectors.sum(axis=1).tolist(), strict=True))
    trusted = declared or _vocabularies_of(codes, found, agreement)
    offers: dict[int, dict[int, RankedConcept]] = defaultdict(dict)
    for i, own, standard in matches:
        sure = declared or own.vocabulary in trusted or agreement.get((i, own), 0) >= _AGREES
        if sure or not (trusted or _is_named(codes[i]) or _is_counter(codes[i])):
            reason = f"Its code is {own.vocabulary} {own.code}: {own.name}."
            chance = _EXACT if sure else _BARE_CODE / len({o.vocabulary for o, _ in found[i]})
            offers[i].setdefault(standard.id, RankedConcept(standard, chance, reason))
    return {i: list(offered.values()) for i, offered in offers.items()}


def _is_named(code: Code) -> bool:
    return code.name.strip() not in ("", code.code)


def _is_counter(code: Code) -> bool:
    """Whether it is a small number, as any list's codes may be."""
    return code.code.isdigit() and len(code.code) < _SHORTEST_NUMBER


def _vocabularies_of(
    codes: Sequence[Code],
    found: Sequence[Sequence[tuple[Concept, Concept]]],
    agreement: dict[tuple[int, Concept], float],
) -> list[str]:
    """The vocabulary that has most of the codes, if it has half and their names mostly agree."""
    cosines: dict[str, dict[int, float]] = defaultdict(dict)
    for i, pairs in enumerate(found):
        for own, _ in pairs:
            cosines[own.vocabulary][i] = agreement.get((i, own), 0 if _is_counter(codes[i]) else 1)
    likely = [
        name
        for name, matched in cosines.items()
        if 2 * len(matched) >= len(codes) and median(matched.values()) >= _AGREES
    ]
    most = [name for name in likely if len(cosines[name]) == max(len(cosines[n]) for n in likely)]
    return most if len(most) == 1 else []


def by_replacement(retired: Sequence[Concept], vocabulary: Vocabulary) -> list[RankedConcept]:
    """The concepts that stand in for those of an answer that are no longer standard."""
    offers = {
        new.id: RankedConcept(new, _REPLACEMENT, f"Replaces {old.id}: {old.name}.")
        for old in retired
        for new in vocabulary.replacements(old.id)
    }
    return list(offers.values())


def by_precedent(
    codes: Sequence[Code], vocabulary: Vocabulary, allowed: Allowed, precedents: Sequence[Precedent]
) -> dict[int, list[RankedConcept]]:
    """The concepts that other sources approved for codes of the same name, by position."""
    by_name = defaultdict(list)
    for precedent in precedents:
        if name := tuple(split_words(precedent.code.name)):
            by_name[name].append(precedent)
    found = {
        i: by_name[n] for i, c in enumerate(codes) if (n := tuple(split_words(c.name))) in by_name
    }
    concepts = vocabulary.concepts(
        {i for own in found.values() for p in own for i in p.concept_ids}
    )
    offers = {}
    for i, own in found.items():
        alike = [p for p in own if split_words(p.code.context) == split_words(codes[i].context)]
        weight = _PRECEDENT if alike else _PRECEDENT_ELSEWHERE
        sources = defaultdict(list)
        for precedent in alike or own:
            for concept in filter(None, map(concepts.get, precedent.concept_ids)):
                if allowed.takes(concept):
                    sources[concept].append(precedent.source)
        offers[i] = [
            RankedConcept(
                concept,
                weight * len(names) / len(alike or own),
                f"Approved for this name in {', '.join(sorted(set(names)))}.",
            )
            for concept, names in sources.items()
        ]
    return offers
