"""A language model's answers: their JSON schema, and reading them.

Only names of CDM fields and numbers are taken from a reply. None of its own text is kept or shown.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from omopmap.matching.language_model.prompts import MOST_FIELDS, Prompt
from omopmap.schema.cdm import Cdm
from omopmap.schema.names import key

Chances = dict[int, int]
"""The fields that an answer names for one column, by position, each with its chance in percent."""
PromptAnswer = list[Chances | None]
"""The chances for each column of a prompt, in its order. None where there is no usable answer."""

_ENTRY = re.compile(r"\s*([^\s.]+)\.([^\s:(]+)[\s:(]+([0-9]{1,3}(?:\.[0-9]+)?(?: ?%)?)\)?\s*")
_COLUMNS = re.compile(r'"columns"\s*:\s*(?=\[)')


def answer_schema(prompt: Prompt, cdm: Cdm) -> dict[str, object]:
    """The JSON schema of a reply. It keeps a weak model from inventing names or running on."""
    count = len(prompt.columns)
    targets = "|".join(
        rf"{re.escape(table.name)}\.({'|'.join(re.escape(f.name) for f in table.fields)})"
        for table in cdm.tables
    )
    entry = {"type": "string", "pattern": f"^({targets}) [0-9]{{1,2}}$"}
    fields = {"type": "array", "items": entry, "maxItems": MOST_FIELDS}
    column = _object(name={"type": "string", "enum": list(prompt.columns)}, fields=fields)
    return _object(
        about={"type": "string", "maxLength": 300},
        columns={"type": "array", "items": column, "minItems": count, "maxItems": count},
    )


def read_answer(reply: str, prompt: Prompt, cdm: Cdm) -> PromptAnswer | None:
    """Read a model's reply to `prompt`. Returns None unless it answers at least half the columns.

    Columns that were not asked about, and fields that the CDM lacks, are left out.
    """
    given = {name.casefold(): entries for name, entries in _columns(reply)}
    answer = [_chances(given.get(name.casefold()), cdm) for name in prompt.columns]
    return answer if 2 * answer.count(None) <= len(answer) else None


def by_position(answers: Iterable[tuple[Prompt, PromptAnswer]]) -> Mapping[int, Chances]:
    """The chances for each answered column, by its position in the dictionary."""
    return {
        i: chances
        for prompt, answer in answers
        for positions, chances in zip(prompt.columns.values(), answer, strict=True)
        if chances is not None
        for i in positions
    }


def _object(**properties: object) -> dict[str, object]:
    """The schema of an object in the form that OpenAI's strict mode requires."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _columns(reply: str) -> Iterator[tuple[str, list[object]]]:
    """Each name and its entries, from the reply's last list of columns, or else its first list.

    A server that does not enforce the schema may put reasoning or prose around it.
    """
    text = reply.rpartition("</think>")[2]
    start = max((found.end() for found in _COLUMNS.finditer(text)), default=text.find("["))
    try:
        columns, _ = json.JSONDecoder().raw_decode(text[start:])
    except (ValueError, RecursionError):
        return
    for column in columns if isinstance(columns, list) else []:
        match column:
            case {"name": str(name), "fields": list(entries)}:
                yield name, entries


def _chances(entries: list[object] | None, cdm: Cdm) -> Chances | None:
    """An empty list means "maps to nothing". One with no valid entry means nothing at all."""
    chances: Chances = {}
    for entry in (entries or [])[:MOST_FIELDS]:
        found = _ENTRY.fullmatch(entry) if isinstance(entry, str) else None
        if not found:
            continue
        field, percent = key(found[1], found[2]), _percent(found[3])
        if field in cdm.index and percent <= 100:
            chances.setdefault(cdm.index[field], percent)
    return chances if chances or entries == [] else None


def _percent(chance: str) -> int:
    """A chance in whole percent. One with a decimal point and no % is a fraction, up to 1.

    >>> [_percent(chance) for chance in ("90", "0.9", "1", "1.0", "0.9%", "87.6")]
    [90, 90, 1, 100, 1, 88]
    """
    number = float(chance.rstrip("%"))
    is_fraction = "." in chance and "%" not in chance and number <= 1
    return round(100 * number if is_fraction else number)
