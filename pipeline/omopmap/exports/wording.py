"""How sure a pair is, in a reader's words."""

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
