"""Facets, such as the specimen or the dose form: a code and its concept must agree on each."""

import tomllib
from collections import defaultdict
from pathlib import Path

_TABLE = tomllib.loads(Path(__file__).with_name("facets.toml").read_text("utf-8"))
_BITS = {
    (facet, value): 1 << bit
    for bit, (facet, value) in enumerate((f, value) for f in _TABLE for value in _TABLE[f])
}

FACETS = {facet: sum(_BITS[facet, value] for value in _TABLE[facet]) for facet in _TABLE}
"""The bits of each facet's values."""

PHRASES: dict[str, int] = defaultdict(int)
"""The bits of the values that each word, or pair of words, states."""
for (_facet, _value), _bit in _BITS.items():
    for _phrase in _TABLE[_facet][_value].split(", "):
        PHRASES[_phrase] |= _bit


def stated(words: list[str]) -> int:
    """The bits of the values that `words` state.

    >>> stated(["urine", "mg", "dl"]) & FACETS["quantity"] == stated(["mass", "volume"])
    True
    """
    bits, before = 0, ""
    for word in words:
        bits |= PHRASES.get(word, 0) | PHRASES.get(f"{before} {word}", 0)
        before = word
    return bits
