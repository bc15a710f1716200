"""A specification that Rabbit-in-a-Hat opens: its Java objects, in json-io's notation.

Tables and fields are defined once, under their database, and referred to by `@id` elsewhere.
What Rabbit-in-a-Hat has no place for is told in comments, and kept as JSON under `omopmap`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count

from omopmap.exports.delimited import MAPPING_COLUMNS
from omopmap.exports.specification import Specification, grouped
from omopmap.exports.wording import MEANINGS, provenance, rules_text
from omopmap.schema.annotations import TableArrow
from omopmap.schema.attributes import ATTRIBUTES
from omopmap.schema.cdm import CdmTable, Field
from omopmap.schema.dictionary import Column, Table
from omopmap.schema.mapping import Kind, Pair, Status, join_notes
from omopmap.schema.names import Key, key

Json = dict[str, object]
Comments = Mapping[Key, str]

_MODEL = "org.ohdsi.rabbitInAHat.dataModel"
_CDM_DATABASE = 1
_NO_VALUES = {
    "valueCounts": [],
    "totalFrequency": 0,
    "mostFrequentValue": None,
    "mostFrequentValueCount": -1,
}


def riah_specification(specification: Specification) -> bytes:
    """The mapping as Rabbit-in-a-Hat's JSON, with the whole dictionary and CDM."""
    return json.dumps(_Objects(specification).etl(), ensure_ascii=False).encode()


class _Objects:
    def __init__(self, specification: Specification) -> None:
        self.spec = specification
        ids = count(_CDM_DATABASE + 1)
        self.source_ids = {table.name: next(ids) for table in specification.dictionary.tables}
        self.cdm_ids = {table.name: next(ids) for table in specification.cdm.tables}
        self.column_ids = {column.key: next(ids) for column in specification.dictionary.columns}
        self.field_ids = {field.key: next(ids) for field in specification.cdm.fields}
        annotations = specification.annotations
        self.on_sources = {key(c.table, c.name): c.text for c in annotations.source_comments}
        self.on_cdm = {key(c.table, c.name): c.text for c in annotations.cdm_comments}

    def etl(self) -> Json:
        sources = (
            _table(self.source_ids[t.name], None, t, self.on_sources, map(self.column, t.columns))
            for t in self.spec.dictionary.tables
        )
        cdm = _ref(_CDM_DATABASE)
        targets = (
            _table(self.cdm_ids[t.name], cdm, t, self.on_cdm, map(self.field, t.fields))
            for t in self.spec.cdm.tables
        )
        flows = list(self.flows())
        name = f"{self.spec.name}. {self.spec.signature}" if self.spec.release else ""
        return {
            "@type": f"{_MODEL}.ETL",
            "sourceDb": {"dbName": name, "tables": _list(sources)},
            "cdmDb": {
                "@id": _CDM_DATABASE,
                "dbName": f"CDMV{self.spec.cdm.version}",
                "tables": _list(targets),
            },
            "tableToTableMaps": _list(_table_arrow(*flow) for flow in flows),
            "tableMapToFieldToFieldMaps": {
                "@type": "java.util.HashMap",
                "@keys": [_arrow(source, target, [], "") for source, target, *_ in flows],
                "@items": [_list(self.field_arrows(pairs)) for _, _, pairs, *_ in flows],
            },
            **_stored_pairs(self.spec.rejected, MAPPING_COLUMNS),
        }

    def flows(self) -> Iterator[tuple[int, int, list[Pair], list[Pair], list[TableArrow]]]:
        """Yield each table arrow's two ids, its pairs, its rules, and the arrows people drew."""
        pairs = {
            (source, target): own
            for target, by_source in self.spec.flows.items()
            for source, own in by_source.items()
        }
        rules = grouped(self.spec.table_rows, lambda pair: (pair.source_table, pair.target_table))
        drawn = defaultdict(list)
        for arrow in self.spec.annotations.arrows:
            drawn[arrow.source, arrow.target].append(arrow)
        for both in dict.fromkeys([*pairs, *rules, *drawn]):
            if both[0] in self.source_ids and both[1] in self.cdm_ids:
                ids = self.source_ids[both[0]], self.cdm_ids[both[1]]
                yield *ids, pairs.get(both, []), rules.get(both, []), drawn[both]

    def column(self, column: Column) -> Json:
        unmapped = [p for p in self.spec.by_column.get(column.key, ()) if not p.target_column]
        ids = self.column_ids[column.key], self.source_ids[column.table]
        return _field(*ids, column, not column.primary_key, self.on_sources, unmapped)

    def field(self, field: Field) -> Json:
        constants = [p for p in self.spec.by_field.get(field.key, ()) if not p.source_column]
        ids = self.field_ids[field.key], self.cdm_ids[field.table]
        return _field(*ids, field, not field.required, self.on_cdm, constants)

    def field_arrows(self, pairs: Sequence[Pair]) -> Iterable[Json]:
        """Yield one arrow for each column and field, even if the pair is in several groups."""
        for (column, field), rows in grouped(pairs, lambda p: (p.source, p.target)).items():
            comment = "\n".join(_comment(pair, pair.comment) for pair in rows)
            yield _arrow(self.column_ids[column], self.field_ids[field], rows, comment) | {
                "logic": join_notes(pair.logic for pair in rows),
                "extraFieldToValue": {
                    "@type": "java.util.HashMap",
                    **_stored_pairs(rows),
                    "omopmap_comment": comment,
                },
            }


def _table(
    id: int, db: Json | None, table: Table | CdmTable, comments: Comments, fields: Iterable[Json]
) -> Json:
    return {
        "@id": id,
        "@type": f"{_MODEL}.Table",
        "db": db,
        "name": table.name,
        "description": table.description,
        "comment": comments.get(key(table.name, ""), ""),
        "rowCount": -1,
        "rowsCheckedCount": -1,
        "isStem": False,
        "fields": _list(fields),
    }


def _field(
    id: int,
    table: int,
    item: Column | Field,
    nullable: bool,
    comments: Comments,
    rows: Sequence[Pair],
) -> Json:
    """Build a Field object. `rows` are those with no arrow: constants and "maps to nothing"."""
    return {
        "@id": id,
        "@type": f"{_MODEL}.Field",
        "table": _ref(table),
        "name": item.name,
        "type": item.type,
        "description": item.description,
        "comment": join_notes([comments.get(item.key, ""), *map(_line, rows)]),
        "isNullable": nullable,
        "isStem": False,
        "valueCounts": _NO_VALUES,
        **_stored_pairs(rows, ("source_table", *ATTRIBUTES)),
    }


def _table_arrow(
    source: int, target: int, pairs: list[Pair], rules: list[Pair], drawn: list[TableArrow]
) -> Json:
    """Build the arrow between two tables. `rules` are the rows with their filter and joins."""
    tally = _tally(pairs) if pairs else ""
    comment = join_notes([*(arrow.comment for arrow in drawn), tally, *map(_line, rules)])
    made = _arrow(source, target, pairs + rules, comment) | {
        "logic": join_notes(arrow.logic for arrow in drawn),
        "extraFieldToValue": {"@type": "java.util.HashMap", **_stored_pairs(rules)},
    }
    return made if pairs or rules else made | {"isCompleted": all(a.complete for a in drawn)}


def _arrow(source: int, target: int, pairs: Sequence[Pair], comment: str) -> Json:
    """Build an arrow, marked complete only if all its pairs are reviewed."""
    return {
        "@type": f"{_MODEL}.ItemToItemMap",
        "sourceItem": _ref(source),
        "cdmItem": _ref(target),
        "extraFieldToValue": {"@type": "java.util.HashMap"},
        "comment": comment,
        "logic": "",
        "isCompleted": {pair.status for pair in pairs} == {Status.REVIEWED},
    }


def _comment(pair: Pair, *notes: str) -> str:
    kind = pair.kind.capitalize() if pair.kind is not Kind.NONE else "Maps to nothing"
    group = f", in group {pair.group}" if pair.group else ""
    return " ".join(filter(None, [provenance(pair), f"{kind}{group}.", rules_text(pair), *notes]))


def _line(pair: Pair) -> str:
    """Describe a pair on one line, so that `readers` can tell it from people's comments."""
    return " ".join(_comment(pair, pair.logic, pair.comment).split())


def _tally(pairs: Sequence[Pair]) -> str:
    by_status = grouped(pairs, lambda pair: pair.status)
    return f"Pairs: {', '.join(f'{len(by_status[s])} {s}' for s in MEANINGS if s in by_status)}."


def _stored_pairs(pairs: Sequence[Pair], names: Sequence[str] = ATTRIBUTES) -> Json:
    """Store `pairs` as JSON under the key `omopmap`, to be read back. Empty if there are none."""
    rows = [{name: getattr(pair, name) for name in names} for pair in pairs]
    text = json.dumps(rows, ensure_ascii=False, default=datetime.isoformat)
    return {"omopmap": text} if rows else {}


def _list(items: Iterable[Json]) -> Json:
    return {"@type": "java.util.ArrayList", "@items": list(items)}


def _ref(id: int) -> Json:
    return {"@ref": id}
