"""Answering codes: with one concept or several, with no concept, or as making no row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from omopmap.review.answers import clean_text
from omopmap.review.codes.lists import CodeList, code_lists
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.recording import Action, new_decision
from omopmap.review.requests import Request, ReviewError, StaleError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.codes import RankedConcept
from omopmap.schema.decision import MAKES_ROW, NOTHING, Answer, Scope, Target, Verb

Guesses = Mapping[int, Sequence[RankedConcept]]
"""The concepts that are offered for codes, by position, the likeliest first."""


def decide_codes(
    review: Review,
    request: Request,
    answers: Mapping[int, Answer],
    guesses: Guesses,
    *,
    bulk: Collection[int] = (),
) -> Action:
    """Give each code its whole answer, exactly as it is passed in.

    The codes in `bulk` were approved all at once, and are recorded as such.
    """
    read_ticket(review, request.ticket)
    made = []
    for position, answer in answers.items():
        listed = code_lists(review)[position]
        _check(
            listed,
            listed.codes[position].code.code,
            answer,
            review.ledger.verdict(Scope.CODE, position),
        )
        # The ranker says nothing of whether a value makes a row, so that is not judged.
        judged = all(target.key not in MAKES_ROW for target in answer.targets)
        chances = _chances(guesses.get(position, ())) if judged else {}
        targets = tuple(
            replace(target, score=chances.get(target.key, 0.0) if chances else None)
            for target in sorted(answer.targets, key=lambda target: target.key)
        )
        others = chances.keys() - {target.key for target in targets}
        details = {"targets": targets, "rival": max((chances[key] for key in others), default=None)}
        item = Item(Scope.CODE, position)
        made.append(
            new_decision(review, request, Verb.ANSWER, item, bulk=position in bulk, **details)
        )
    return Action(review, request, made)


def _chances(offered: Sequence[RankedConcept]) -> dict[tuple[str, str], float]:
    """The probability of each answer. What the concepts leave is that of having none."""
    found = {Target.of(each.concept).key: each.probability for each in offered}
    return found | {NOTHING.key: max(0.0, 1 - sum(found.values()))} if found else {}


def _check(listed: CodeList, code: str, answer: Answer, verdict: Verdict) -> None:
    concepts = [target.concept for target in answer.targets if target.concept]
    if not answer.targets:
        raise ReviewError(f"Choose a concept for {code}, or “no concept”, or untick it.")
    if len(answer.targets) > max(len(concepts), 1):
        raise ReviewError(f"{code} cannot both have a concept and have none. Choose one.")
    given = {(t.key, t.group) for decision in verdict.standing for t in decision.targets}
    for target in answer.targets:
        clean_text(target.logic)
        if target.key in MAKES_ROW and not listed.marked:
            raise ReviewError("Only a yes/no or checkbox value is marked for making a row.")
        if target.group and (target.key, target.group) not in given:
            raise StaleError(f"The choices for {code} have changed. Reload the page.")
        if (concept := target.concept) and not listed.fields_for(target):
            place = listed.fields[listed.purpose].name
            why = f"cannot go in {place}" if concept.standard else "is not a valid standard concept"
            raise ReviewError(f"{concept.name} ({concept.id}) {why}. Choose another for {code}.")
    if field := listed.overfilled(answer.targets):
        raise ReviewError(f"{field.name} takes one concept for {code}. Choose one.")
