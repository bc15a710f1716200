"""Common drug ingredients, with their usual dose forms and their other names."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_DRUGS = Path(__file__).with_name("drugs.txt")
_SAME_FORMS = (
    ("injection", "injectable solution"),
    ("delayed release oral tablet", "enteric coated tablet"),
    ("delayed release oral capsule", "enteric coated capsule"),
    ("extended release oral tablet", "extended release tablet"),
    ("extended release oral capsule", "extended release capsule"),
    ("inhalation solution", "inhalant solution"),
    ("inhalation powder", "inhalant powder"),
    ("transdermal system", "transdermal patch"),
)
"""Dose forms that RxNorm has reworded, or that a code's name cannot tell apart."""


class Ingredient(NamedTuple):
    name: str
    forms: tuple[str, ...]
    """Its dose forms as RxNorm words them, the most usual first."""
    other_names: tuple[str, ...]


@cache
def ingredients() -> dict[str, Ingredient]:
    """The ingredients by name. All their texts are in lower case."""
    found = {}
    for line in _DRUGS.read_text("utf-8").lower().splitlines():
        if not line.startswith("#"):
            name, *lists = (part.strip() for part in line.split("|"))
            found[name] = Ingredient(name, *(tuple(filter(None, x.split(", "))) for x in lists))
    return found


def other_names() -> Iterator[tuple[str, str]]:
    """Each brand, foreign name or nickname, with its ingredient."""
    for ingredient in ingredients().values():
        yield from ((name, ingredient.name) for name in ingredient.other_names)


@cache
def wordings(form: str) -> tuple[str, ...]:
    """All the ways in which RxNorm words a dose form."""
    return next((same for same in _SAME_FORMS if form in same), (form,))


def usualness(concept_name: str) -> float:
    """1 for a drug in its ingredient's most usual dose form, less for its others, else 0.

    >>> usualness("Furosemide 40 MG Oral Tablet"), usualness("furosemide Topical Gel")
    (1.0, 0.0)
    """
    name = concept_name.lower()
    for ingredient in _by_first_word().get(name.partition(" ")[0], ()):
        if name.startswith(ingredient.name):
            forms = enumerate(map(wordings, ingredient.forms), 1)
            return next((1 / n for n, form in forms if any(w in name for w in form)), 0.0)
    return 0.0


@cache
def _by_first_word() -> dict[str, list[Ingredient]]:
    """The ingredients by the first word of their names, the longest name first."""
    found: dict[str, list[Ingredient]] = {}
    for name in sorted(ingredients(), key=len, reverse=True):
        found.setdefault(name.partition(" ")[0], []).append(ingredients()[name])
    return found
