"""A card of codes: a short list whole, or some of a long one, each with its concepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from omopmap.review.cards import listed_count
from omopmap.review.codes.answers import Guesses
from omopmap.review.codes.lists import CodeList
from omopmap.review.codes.states import code_states
from omopmap.review.companions import LIKELY
from omopmap.review.ledger.codebook import ColumnCode
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import OPEN, Verdict
from omopmap.review.state import Review
from omopmap.schema.codes import Concept, RankedConcept
from omopmap.schema.decision import BARE_ROW, NO_ROW, Decision, Scope, Steward, Target, Verb

_NO, _YES = {"n", "no", "false", "unchecked"}, {"y", "yes", "true", "checked"}
_WORTH_SELECTING = 0.1
"""A best guess under this is only listed, so that approving a page does not save it."""


@dataclass(frozen=True, slots=True)
class CodeCard:
    """Which codes a steward is shown together."""

    listed: CodeList
    positions: Sequence[int]
    ticket: str
    blind: bool = False
    """A second opinion or a check question. It should look like any other card."""


@dataclass(frozen=True, slots=True)
class ConceptOption:
    """A concept that a code may be given."""

    concept: Concept
    probability: float | None
    reason: str
    selected: bool
    field: str = ""
    """The field that an imported file gave it, such as `value`, if any."""


@dataclass(frozen=True, slots=True)
class CodeRow:
    """One code on a card."""

    position: int
    own: ColumnCode
    state: str
    options: tuple[ConceptOption, ...]
    no_concept: bool
    no_row: bool
    """These two say whether the row opens with that answer selected."""
    note: str
    ticked: bool
    """Whether the card opens ready to save it: it is in a short list, and has a likely guess."""
    verdict: Verdict
    earlier: Decision | None
    """The answer that it had before its name, its field or the vocabulary changed."""


def code_rows(review: Review, card: CodeCard, steward: Steward, guesses: Guesses) -> list[CodeRow]:
    """The card's rows. Each opens with its answer, or else a plausible best guess."""
    rows = [_row(review, card, steward, at, guesses.get(at, ())) for at in card.positions]
    guessed = {row.position: guesses.get(row.position, ()) for row in rows if not row.no_row}
    doubtful = _outdone(guessed) if card.listed.column else set()
    return [replace(row, ticked=False) if row.position in doubtful else row for row in rows]


def find_codes(review: Review, listed: CodeList, *, state: str = "", text: str = "") -> list[int]:
    """The codes that match, the commonest first. `text` may be in a code, a name or an answer."""
    found = [at for at, own in code_states(review, listed).items() if state in ("", own)]
    words = text.casefold().split()

    def mentions(at: int) -> bool:
        code, targets = listed.codes[at].code, review.ledger.codes.get(at, OPEN).targets
        concepts = " ".join(f"{t.concept.id} {t.concept.name}" for t in targets if t.concept)
        content = f"{code.code} {code.name} {concepts}".casefold()
        return all(word in content for word in words)

    return list(filter(mentions, found)) if words else found


def says_yes(listed: CodeList, own: ColumnCode) -> bool | None:
    """Whether a value that is marked for making a row reads as yes or as no; None if neither."""
    word = (own.code.name or {"0": "no", "1": "yes"}.get(own.text, own.text)).casefold()
    return word in _YES if listed.marked and word in _YES | _NO else None


def _outdone(guesses: Guesses) -> set[int]:
    """The codes whose best guess fits another code better.

    A column's few values seldom mean the same, so "Other" beside "Female" is not ticked as female.
    """
    best = {at: own[0] for at, own in guesses.items() if own}
    order = sorted(best, key=lambda at: best[at].probability)
    return set(best).difference({best[at].concept.id: at for at in order}.values())


def _row(
    review: Review, card: CodeCard, steward: Steward, at: int, guesses: Sequence[RankedConcept]
) -> CodeRow:
    listed, own = card.listed, card.listed.codes[at]
    verdict = OPEN if card.blind else review.ledger.verdict(Scope.CODE, at)
    state = "open" if card.blind else code_states(review, listed)[at]
    given = _given(verdict, steward)
    note = given[0].logic if given else ""
    chosen = [replace(target, logic="") for target in given if listed.fields_for(target)]
    likely = bool(chosen)
    if state == "open" and not chosen:
        chosen, likely = _guess(listed, own, guesses)
    ranked = {Target.of(each.concept): each for each in guesses}
    said = (
        replace(t, logic="") for d in verdict.standing for t in d.targets if listed.fields_for(t)
    )
    best = list(ranked)[: listed_count([each.probability for each in guesses])]
    options = tuple(
        ConceptOption(guess.concept, guess.probability, guess.reason, target in chosen)
        if (guess := ranked.get(target))
        else ConceptOption(target.concept, None, "", target in chosen, target.group)
        for target in dict.fromkeys([*(t for t in said if t not in best), *best])
        if target.concept
    )
    ticked = state == "open" and likely and listed.short
    earlier = _earlier(review, at) if state == "open" and not card.blind else None
    bare = [target for target in chosen if not target.concept]
    no_row = listed.marked and any(not listed.makes_row(target) for target in bare)
    absent = bool(bare) and not no_row, no_row
    return CodeRow(at, own, state, options, *absent, note, ticked, verdict, earlier)


def _given(verdict: Verdict, steward: Steward) -> Sequence[Target]:
    """The settled answer, or the steward's own side of a dispute, or what was proposed."""
    if verdict.disputed:
        return next((d.targets for d in verdict.answers if d.steward.name == steward.name), ())
    return verdict.targets or (verdict.proposal.targets if verdict.proposal else ())


def _guess(
    listed: CodeList, own: ColumnCode, guesses: Sequence[RankedConcept]
) -> tuple[list[Target], bool]:
    """What to select for an open code, and whether that is likely."""
    if (yes := says_yes(listed, own)) is False:
        return [NO_ROW], True
    if guesses and guesses[0].probability >= _WORTH_SELECTING:
        return [Target.of(guesses[0].concept)], guesses[0].probability >= LIKELY
    return [BARE_ROW] if yes else [], False


def _earlier(review: Review, at: int) -> Decision | None:
    ledger, item = review.ledger, Item(Scope.CODE, at)
    said = [d for d in ledger.bearing_on(item) if d.action not in ledger.undone]
    if said and said[-1].verb is Verb.REOPEN:
        return None
    return next((d for d in reversed(said) if d.verb is Verb.ANSWER), None) or ledger.earlier(item)
