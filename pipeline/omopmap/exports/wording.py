"""A pair in a reader's words: how sure it is, and what its rules are."""

from omopmap.schema.attributes import RULES
from omopmap.schema.mapping import Pair, Status

MEANINGS = {
    Status.REVIEWED: "settled by a person",
    Status.AUTO: "settled by the matcher, not checked by a person",
    Status.PROPOSED: "a guess that no one has reviewed",
    Status.DISPUTED: "in doubt, waiting for a second opinion",
}
"""Each status in a reader's words, from the surest to the least sure."""


def percent(probability: float) -> str:
    """A probability for people, never rounded to certainty."""
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def rules(pair: Pair) -> list[tuple[str, str]]:
    """A label and a text for each rule that the pair has."""
    found = [(name.capitalize(), text) for name in RULES if (text := getattr(pair, name))]
    if pair.by_domain:
        found.append(("By domain", "only rows whose code is in this table's domain"))
    if pair.source_table and pair.target_column and not pair.source_column:
        found.append(("For rows of", pair.source_table))
    return found


def rules_text(pair: Pair) -> str:
    """The pair's rules as sentences, such as `Filter: voided = 0.`"""
    return " ".join(f"{label}: {text}." for label, text in rules(pair))


def provenance(pair: Pair) -> str:
    """One line on how sure a pair is, and who decided it when."""
    text = f"{pair.status.capitalize()}: {MEANINGS[pair.status]}"
    if pair.probability is not None and pair.status is not Status.REVIEWED:
        text += f" (probability {percent(pair.probability)})"
    if pair.decided_by:
        text += f"; decided by {pair.decided_by}"
    if pair.decided_at:
        text += f"; {pair.decided_at:%Y-%m-%d}"
    return f"{text}."
