"""Setting aside the pairs that cannot be kept, through no fault of the file's other pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from omopmap.readers.listing import Faults, some
from omopmap.readers.mappings.cells import is_undecided
from omopmap.readers.mappings.names import KnownNames
from omopmap.readers.mappings.raw_pair import RawPair
from omopmap.readers.spelling import Spellings
from omopmap.schema.attributes import RULES
from omopmap.schema.dictionary import Column, checkbox_column
from omopmap.schema.mapping import Status

_OTHER_VERSIONS = Spellings(
    (
        *("organization", "visit_cost", "drug_cost", "procedure_cost", "device_cost", "cohort"),
        *("cohort_attribute", "attribute_definition", "episode", "episode_event"),
        *("survey_conduct", "location_history"),
    ),
    tables=True,
)
"""The tables that only some versions of the CDM have, from 4 to 6.0."""
_REDCAP_COLUMNS = (
    *("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"),
    *("redcap_data_access_group", "redcap_survey_identifier"),
)


def usable_pairs(
    findings: Faults, names: KnownNames, raw_pairs: Iterable[RawPair], *, drawn: bool
) -> list[RawPair]:
    """Return the pairs to check, and list the others in one note for each reason, by column.

    The targets of `drawn` arrows are never typing mistakes, so any that the CDM lacks is set aside.
    """
    kept: list[RawPair] = []
    aside: dict[str, dict[str, dict[str, None]]] = {}
    choices: dict[Column, list[RawPair]] = {}
    for raw in raw_pairs:
        table = names.source_table(raw)
        if reason := _reason(names, raw, table, drawn=drawn):
            source = ".".join(filter(None, (table, raw.source[1]))) or "a constant"
            target = "" if is_undecided(raw.target[1]) else ".".join(filter(None, raw.target))
            aside.setdefault(reason, {}).setdefault(source, {})[target] = None
        elif checkbox := _checkbox(names, table, raw.source[1]):
            choices.setdefault(checkbox, []).append(raw)
        else:
            kept.append(raw)
    for reason, columns in aside.items():
        listed = (f"{c} ({some(to, 3)})" if any(to) else c for c, to in columns.items())
        findings.note(f"passed over {reason}: {', '.join(listed)}")
    if drawn and aside and not (kept or choices):
        raise findings.document.error(
            f"None of its arrows leads to a field of CDM {names.cdm.version}.",
            "Choose the CDM that it was drawn for.",
        )
    return kept + [raw for it in choices.items() for raw in _as_checkbox(findings, *it)]


def _reason(names: KnownNames, raw: RawPair, table: str, *, drawn: bool) -> str:
    """Why a pair is set aside, or "". One with an unknown column is left for the checker."""
    (target_table, field), name = raw.target, raw.source[1]
    if name and not names.column(table, name):
        form = (names.tables.find_typed(table) or "").casefold()
        added = form and name.casefold() in (
            f"{form}_complete",
            f"{form}_timestamp",
            *_REDCAP_COLUMNS,
        )
        if added:
            return "columns that REDCap adds to an export, which the dictionary does not list"
        if not _checkbox(names, table, name):
            return ""
    if is_undecided(field):
        return "columns whose target is not decided"
    known = names.field(*raw.target) if field else names.cdm_tables.find_typed(target_table)
    gone = _OTHER_VERSIONS.find(target_table) and not names.cdm_tables.find(target_table)
    if target_table and not known and (drawn or gone):
        return f"pairs to tables or fields that CDM {names.cdm.version} does not have"
    return ""


def _checkbox(names: KnownNames, table: str, name: str) -> Column | None:
    """The checkbox that REDCap exports as the column `name`, such as `aches` for `aches___1`."""
    stem, _, choice = name.partition("___")
    column = names.column(table, stem) if choice and not names.column(table, name) else None
    if column and column.type == "checkbox":
        return column if not column.codes or name.casefold() in _exported(column) else None
    return None


def _exported(checkbox: Column) -> set[str]:
    return {checkbox_column(checkbox.name, each.code).casefold() for each in checkbox.codes}


def _as_checkbox(findings: Faults, checkbox: Column, rows: list[RawPair]) -> Iterator[RawPair]:
    """Turn the pairs of a checkbox's choices into the checkbox's own.

    They stay decisions only if every choice has the same answer, since the checkbox has one.
    """
    answers: dict[str, set[object]] = {name: set() for name in _exported(checkbox)}
    for raw in rows:
        rules = tuple(raw.details[name] for name in (*RULES, "group"))
        answer = tuple(map(str.casefold, raw.target)), raw.status, raw.kind, rules
        answers.setdefault(raw.source[1].casefold(), set()).add(answer)
    agree = len(set(map(frozenset, answers.values()))) == 1
    if not agree:
        name = f"{checkbox.table}.{checkbox.name}"
        findings.note(
            f"the choices of the checkbox {name} differ or are not all named, so its pairs are "
            "only proposed"
        )
    mapped = [raw for raw in rows if raw.target[1] and raw.status is not Status.REJECTED]
    for raw in rows if agree else mapped:
        status = raw.status if agree else Status.PROPOSED
        yield replace(raw, source=(checkbox.table, checkbox.name), status=status)
