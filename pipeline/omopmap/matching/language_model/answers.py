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

_ENTRY = re.compile(r"\s*([^\s.]+)\.(\S+) +([0-9]{1,3}) ?%?\s*")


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
    """Each name and its entries. Some servers put reasoning or a code fence around the JSON."""
    text = reply.rpartition("</think>")[2]
    try:
        content = json.loads(text[text.find("{") : text.rfind("}") + 1])
    except (ValueError, RecursionError):
        return
    match content:
        case {"columns": list(columns)}:
            for column in columns:
                match column:
                    case {"name": str(name), "fields": list(entries)}:
                        yield name, entries


def _chances(entries: list[object] | None, cdm: Cdm) -> Chances | None:
    """An empty list means "maps to nothing". One with no valid entry means nothing at all."""
    chances: Chances = {}
    for entry in (entries or [])[:MOST_FIELDS]:
        found = _ENTRY.fullmatch(entry) if isinstance(entry, str) else None
        if found and (field := key(found[1], found[2])) in cdm.index and int(found[3]) <= 100:
            chances.setdefault(cdm.index[field], int(found[3]))
    return chances if chances or entries == [] else None
