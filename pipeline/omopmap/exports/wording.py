"""A pair in a reader's words: how sure it is, and what its rules are."""

from omopmap.etl.obstacles import Remedy
from omopmap.schema.attributes import RULES
from omopmap.schema.mapping import Pair, Status
from omopmap.schema.values import ValueRow

MEANINGS = {
    Status.REVIEWED: "settled by a person",
    Status.AUTO: "settled by the matcher, not checked by a person",
    Status.PROPOSED: "a guess that no one has reviewed",
    Status.DISPUTED: "in doubt, waiting for a second opinion",
}
"""Each status in a reader's words, from the surest to the least sure."""

STATES = {
    **{str(status): meaning for status, meaning in MEANINGS.items() if status != Status.PROPOSED},
    "open": "waiting for a steward",
}
"""Each state of a whole column in a reader's words."""

REMEDIES = {
    Remedy.FEED_FIELD: "Draw a column to the field, or add a row of kind constant for it.",
    Remedy.CONFIRM_JOIN: "State the join on a row of the two tables, or write none as its join.",
    Remedy.FIX_JOIN: "Correct the join: a line of equalities for each joined table.",
    Remedy.FIX_EXPRESSION: "Write or correct the pair's expression.",
    Remedy.FIX_FILTER: "Write or correct the filter on a row of the two tables.",
    Remedy.CHOOSE_COLUMN: "Reject all but one, give each a group, or write an expression.",
    Remedy.FIX_CONSTANT: "Give the constant's value as its expression.",
    Remedy.NAME_KEY: "Draw the column that identifies the other table's rows to its id.",
    Remedy.NAME_VOCABULARY: "Name the pair's vocabulary, or give a values file.",
    Remedy.SET_TYPE_CONCEPT: "Give the field a constant, such as 32817 for an EHR.",
    Remedy.REMOVE_ARROW: "Reject the pair.",
}
"""What to do about each kind of obstacle, in a mapping file. The review app links to the place."""


def percent(probability: float) -> str:
    """Format a probability as a percentage, never rounding it to 0% or 100%."""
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


def provenance(pair: Pair | ValueRow) -> str:
    """One line on how sure a pair or a value row is, and who decided it when."""
    text = f"{pair.status.capitalize()}: {MEANINGS[pair.status]}"
    if pair.probability is not None and pair.status is not Status.REVIEWED:
        text += f" (probability {percent(pair.probability)})"
    if pair.decided_by:
        text += f"; decided by {pair.decided_by}"
    if pair.decided_at:
        text += f"; {pair.decided_at:%Y-%m-%d}"
    return f"{text}."
