"""Reading pairs from the arrows of a Rabbit-in-a-Hat specification.

Rabbit-in-a-Hat has no place for a status, a group, SQL, a rejected pair or "maps to nothing". Our
export keeps these as JSON under the key `omopmap`, which that program ignores. Edits made in that
program after the export take precedence.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from omopmap.readers.formats.riah import RiahFile, written_by_people
from omopmap.readers.listing import Faults
from omopmap.readers.mappings.raw_pair import RawPair, parse_raw_pair
from omopmap.readers.sheets.grid import clean
from omopmap.readers.trees import Node, nodes, text
from omopmap.schema.attributes import ATTRIBUTES, ENDS, RULES
from omopmap.schema.mapping import Status, join_notes

_NONE = ("", "")
_SIDES = "source", "target"


class _Arrow(NamedTuple):
    source: tuple[str, str]
    target: tuple[str, str]
    node: Node
    between: Node
    """The arrow between the two tables."""
    from_stem: bool
    to_stem: bool


def arrow_pairs(findings: Faults, specification: RiahFile, trust: bool) -> Iterator[RawPair]:
    """Yield a raw pair for each arrow, and for each row that our export stored beside them."""
    arrows = _with_both_ends(findings, list(_live_arrows(specification)))
    onward = defaultdict(list)
    for arrow in arrows:
        if arrow.from_stem:
            onward[arrow.source[1]].append(arrow)
    for arrow in arrows:
        if not arrow.from_stem:
            for last in onward[arrow.target[1]] if arrow.to_stem else [arrow]:
                for texts in _texts(specification, arrow, last):
                    said = _trusted(texts) if trust else texts
                    yield parse_raw_pair(findings, arrow.source, last.target, said)
    # An arrow that was drawn since the export overrules "maps to nothing".
    drawn = {
        arrow.source
        for arrow in arrows
        if not _exported_pairs(specification, _extra(specification, arrow))
    }
    for name, texts in _arrowless(specification, "sourceDb"):
        if name not in drawn:
            yield parse_raw_pair(findings, name, _NONE, texts)
    yield from _without_column(findings, specification)
    yield from _rejected(findings, specification)


def _with_both_ends(findings: Faults, arrows: list[_Arrow]) -> list[_Arrow]:
    """Leave out, with one note, the arrows that lost an end when a field or table was removed."""
    loose = [arrow for arrow in arrows if not all(arrow.source + arrow.target)]
    ends = (".".join(filter(None, it.source if all(it.source) else it.target)) for it in loose)
    if loose:
        findings.note(f"passed over arrows that lack an end, at {', '.join(dict.fromkeys(ends))}")
    return [arrow for arrow in arrows if all(arrow.source + arrow.target)]


def _without_column(findings: Faults, specification: RiahFile) -> Iterator[RawPair]:
    """Yield the constants (stored on fields), then the filters and joins (on table arrows)."""
    for name, texts in _arrowless(specification, "cdmDb"):
        yield parse_raw_pair(findings, (texts["source_table"], ""), name, texts)
    for between in specification.items(specification.root.get("tableToTableMaps")):
        source, target = ((text(end, "name"), "") for end in specification.ends(between))
        for texts in _exported_pairs(
            specification, specification.node(between.get("extraFieldToValue"))
        ):
            yield parse_raw_pair(findings, source, target, texts)


def _rejected(findings: Faults, specification: RiahFile) -> Iterator[RawPair]:
    for texts in _exported_pairs(specification, specification.root):
        source, target = ((texts[f"{end}_table"], texts[f"{end}_column"]) for end in _SIDES)
        yield parse_raw_pair(findings, source, target, texts)


def _trusted(texts: dict[str, str]) -> dict[str, str]:
    """Mark an unfinished arrow as reviewed, unless it is disputed or is the matcher's guess."""
    drawn = texts["status"] == Status.PROPOSED and not texts.get("probability")
    return texts | {"status": Status.REVIEWED.value} if drawn else texts


def _arrowless(
    specification: RiahFile, database: str
) -> Iterator[tuple[tuple[str, str], dict[str, str]]]:
    """The pairs that have only one end: "maps to nothing", and constants."""
    for table in specification.tables(database):
        for field in specification.items(table.get("fields")):
            for texts in _exported_pairs(specification, field):
                if text(field, "name"):
                    yield (text(table, "name"), text(field, "name")), texts


def _extra(specification: RiahFile, arrow: _Arrow) -> Node:
    return specification.node(arrow.node.get("extraFieldToValue"))


def _live_arrows(specification: RiahFile) -> Iterator[_Arrow]:
    """Yield the field arrows, except those left in the file after their table arrow was deleted."""

    def names(arrow: Node) -> tuple[str, ...]:
        return tuple(text(end, "name") for end in specification.ends(arrow))

    root = specification.root
    live = {names(arrow): arrow for arrow in specification.items(root.get("tableToTableMaps"))}
    by_tables = specification.node(root.get("tableMapToFieldToFieldMaps"))
    keys, lists = specification.items(by_tables, "@keys"), by_tables.get("@items", [])
    if not isinstance(lists, list) or len(keys) != len(lists):
        raise specification.document.damaged("specification")
    for tables, fields in zip(map(names, keys), lists, strict=True):
        if tables in live:
            from_stem, to_stem = (
                bool(end.get("isStem")) for end in specification.ends(live[tables])
            )
            for arrow in specification.items(fields):
                source, target = zip(tables, names(arrow), strict=True)
                yield _Arrow(source, target, arrow, live[tables], from_stem, to_stem)


def _texts(specification: RiahFile, first: _Arrow, last: _Arrow) -> list[dict[str, str]]:
    """The details of each pair on a path of one arrow, or of two through the stem table."""
    complete = bool(first.node.get("isCompleted"))
    path = (first.node, last.node)
    drawn = {
        "status": Status.REVIEWED.value if complete else Status.PROPOSED.value,
        "logic": join_notes(text(node, "logic") for node in path),
        "comment": join_notes(text(node, "comment") for node in path),
    }
    extra = _extra(specification, first)
    kept = _exported_pairs(specification, extra)
    if not kept:
        about_tables = join_notes([text(first.between, "logic"), written_by_people(first.between)])
        comment = join_notes([drawn["comment"], about_tables and f"For the table: {about_tables}"])
        return [drawn | {"comment": comment}]
    untouched = {
        "status": complete == all(texts["status"] == Status.REVIEWED for texts in kept),
        "logic": drawn["logic"].split() == join_notes(texts["logic"] for texts in kept).split(),
        "comment": drawn["comment"] == text(extra, "omopmap_comment"),
    }
    edits = {name: value for name, value in drawn.items() if not untouched[name]}
    return [texts | edits for texts in kept]


def _exported_pairs(specification: RiahFile, node: Node) -> list[dict[str, str]]:
    """The details of the pairs that our export left on `node`."""
    kept = node.get("omopmap")
    try:
        pairs = nodes(json.loads(kept) if isinstance(kept, str) else kept)
    except (ValueError, RecursionError):
        raise specification.document.damaged("specification") from None
    # Only files of format 1 lack `expression`, which is how `parse_raw_pair` recognises them.
    names = [name for name in (*ENDS, *ATTRIBUTES) if name != "expression"]
    return [
        {name: clean(pair.get(name)) for name in {*names, *pair}}
        | {name: pair[name] for name in RULES if isinstance(pair.get(name), str)}
        for pair in pairs
    ]
