"""Answers on codes that no steward gave: those of a file, and those that a vocabulary reopens."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from omopmap.review.imports import Imported
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.ledger.verdicts import distinct
from omopmap.schema.codes import Concept
from omopmap.schema.decision import (
    BARE_ROW,
    NO_ROW,
    NOTHING,
    Decision,
    Origin,
    Scope,
    Steward,
    Target,
    Verb,
)
from omopmap.schema.mapping import Status, join_notes
from omopmap.schema.values import MAIN, UNIT, ValueRow

Replacements = Callable[[int], Sequence[Concept]]
"""Gives the valid standard concepts that a retired one now maps to."""


def imported_values(
    ledger: Ledger,
    rows: Iterable[ValueRow],
    by: str,
    concepts: Mapping[int, Concept],
    replacements: Replacements,
) -> tuple[list[Decision], Imported]:
    """Turn value rows into decisions, and count them. They never replace a steward's answer.

    A code is answered if all its rows are approved and no concept is retired; else it gets a guess.
    `concepts` has those that the vocabulary knows. Any other is taken on trust.
    """
    now, made, unchanged, kept = datetime.now(UTC), [], 0, 0
    for item, own in _by_code(ledger, rows, concepts).items():
        given = _targets(own, concepts)
        targets = _renewed(given, concepts, replacements)
        verb = Verb.ANSWER if targets == given and all(r.settled for r in own) else Verb.PROPOSE
        verdict = ledger.verdict(*item)
        if any(d.origin is not Origin.IMPORT or verb is Verb.PROPOSE for d in verdict.answers):
            kept += 1
        elif any((d.verb, d.targets) == (verb, targets) for d in verdict.standing):
            unchanged += 1
        elif targets:
            details = {"targets": targets, "origin": Origin.IMPORT}
            made.append(ledger.items.decision(verb, item, Steward(by), now, **details))
    decided = sum(decision.verb is Verb.ANSWER for decision in made)
    return made, Imported(decided, len(made) - decided, unchanged, kept)


def answered_concepts(ledger: Ledger) -> set[int]:
    """The id of every concept in an answer that stands."""
    answers = (answer for verdict in ledger.codes.values() for answer in verdict.answers)
    return {target.concept.id for answer in answers for target in answer.targets if target.concept}


def retirements(
    ledger: Ledger, version: str, concepts: Mapping[int, Concept], replacements: Replacements
) -> list[Decision]:
    """Reopen each code whose answer has a retired concept, with the replacement as a guess."""
    now, made = datetime.now(UTC), []
    for position, verdict in ledger.codes.items():
        given = distinct(target for answer in verdict.answers for target in answer.targets)
        if (targets := _renewed(given, concepts, replacements)) != given:
            item, author = Item(Scope.CODE, position), Steward(f"vocabulary {version}")
            details = {"targets": targets, "origin": Origin.VOCABULARY}
            made.append(ledger.items.decision(Verb.PROPOSE, item, author, now, **details))
    return made


def _renewed(
    targets: Sequence[Target], concepts: Mapping[int, Concept], replacements: Replacements
) -> tuple[Target, ...]:
    """The targets, with each retired concept's replacements in its place."""
    found: list[Target] = []
    for target in targets:
        concept = target.concept and concepts.get(target.concept.id)
        if concept and not concept.standard:
            found += [replace(Target.of(new), **target.details) for new in replacements(concept.id)]
        else:
            found.append(target)
    return distinct(found)


def _by_code(
    ledger: Ledger, rows: Iterable[ValueRow], concepts: Mapping[int, Concept]
) -> dict[Item, list[ValueRow]]:
    """The rows that say anything of each code. A column's own unit is told by field or domain."""
    found, items = defaultdict(list), ledger.items
    for row in rows:
        domain = concepts[row.concept_id].domain if row.concept_id in concepts else row.domain
        unit = not row.code and (row.field == UNIT or domain == "Unit")
        position = items.codes.find(items.version.dictionary.index[row.source], row.code, unit=unit)
        said = row.settled or (row.concept_id and row.status is not Status.REJECTED)
        if said and position is not None:
            found[Item(Scope.CODE, position)].append(row)
    return found


def _targets(rows: Sequence[ValueRow], concepts: Mapping[int, Concept]) -> tuple[Target, ...]:
    note = join_notes(row.comment for row in rows)
    if any(row.makes_row is False for row in rows):
        return (replace(NO_ROW, logic=note),)
    targets, fields = [], {row.field for row in rows}
    for row in (row for row in rows if row.concept_id):
        trusted = Concept(row.concept_id, row.concept_name, row.domain, row.vocabulary, "", "")
        target = replace(Target.of(concepts.get(row.concept_id, trusted)), logic=note)
        beside = row.code and (row.is_beside or (row.field != MAIN and len(fields) > 1))
        targets.append(replace(target, group=row.field) if beside else target)
    bare = replace(BARE_ROW if any(row.makes_row for row in rows) else NOTHING, logic=note)
    return distinct(sorted(targets, key=lambda target: target.key)) or (bare,)
