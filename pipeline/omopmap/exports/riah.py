"""A specification that Rabbit-in-a-Hat opens: its Java objects, in json-io's notation.

Tables and fields are defined once, under their database, and referred to by `@id` elsewhere.
What Rabbit-in-a-Hat has no place for is told in comments, and kept as JSON under `omopmap`.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import count

from omopmap.exports.specification import Specification, grouped
from omopmap.exports.wording import MEANINGS, provenance
from omopmap.schema.cdm import Field
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import Pair, Status, join_notes

Json = dict[str, object]

_MODEL = "org.ohdsi.rabbitInAHat.dataModel"
_CDM_DATABASE = 1
_NO_VALUES = {
    "valueCounts": [],
    "totalFrequency": 0,
    "mostFrequentValue": None,
    "mostFrequentValueCount": -1,
}


def riah_specification(specification: Specification) -> bytes:
    return json.dumps(_Objects(specification).etl(), ensure_ascii=False).encode()


class _Objects:
    def __init__(self, specification: Specification) -> None:
        self.spec = specification
        ids = count(_CDM_DATABASE + 1)
        self.source_ids = {table.name: next(ids) for table in specification.dictionary.tables}
        self.cdm_ids = {table.name: next(ids) for table in specification.cdm.tables}
        self.column_ids = {column.key: next(ids) for column in specification.dictionary.columns}
        self.field_ids = {field.key: next(ids) for field in specification.cdm.fields}

    def etl(self) -> Json:
        sources = (
            _table(
                self.source_ids[t.name], None, t.name, t.description, map(self.column, t.columns)
            )
            for t in self.spec.dictionary.tables
        )
        cdm = _ref(_CDM_DATABASE)
        targets = (
            _table(self.cdm_ids[t.name], cdm, t.name, t.description, map(self.field, t.fields))
            for t in self.spec.cdm.tables
        )
        flows = [
            (self.source_ids[source], self.cdm_ids[target], pairs)
            for target, by_source in self.spec.flows.items()
            for source, pairs in by_source.items()
        ]
        return {
            "@type": f"{_MODEL}.ETL",
            "sourceDb": {"dbName": "", "tables": _list(sources)},
            "cdmDb": {
                "@id": _CDM_DATABASE,
                "dbName": f"CDMV{self.spec.cdm.version}",
                "tables": _list(targets),
            },
            "tableToTableMaps": _list(_arrow(s, t, pairs, _tally(pairs)) for s, t, pairs in flows),
            "tableMapToFieldToFieldMaps": {
                "@type": "java.util.HashMap",
                "@keys": [_arrow(s, t, [], "") for s, t, _ in flows],
                "@items": [_list(self.field_arrows(pairs)) for _, _, pairs in flows],
            },
        }

    def column(self, column: Column) -> Json:
        unmapped = [p for p in self.spec.by_column.get(column.key, ()) if not p.target_column]
        ids = self.column_ids[column.key], self.source_ids[column.table]
        return _field(*ids, column, not column.primary_key, unmapped)

    def field(self, field: Field) -> Json:
        constants = [p for p in self.spec.by_field.get(field.key, ()) if not p.source_column]
        ids = self.field_ids[field.key], self.cdm_ids[field.table]
        return _field(*ids, field, not field.required, constants)

    def field_arrows(self, pairs: Sequence[Pair]) -> Iterable[Json]:
        """One arrow for each column and field, though the pair may stand in several groups."""
        for (column, field), rows in grouped(pairs, lambda p: (p.source, p.target)).items():
            comment = "\n".join(_comment(pair, pair.comment) for pair in rows)
            yield _arrow(self.column_ids[column], self.field_ids[field], rows, comment) | {
                "logic": join_notes(pair.logic for pair in rows),
                "extraFieldToValue": {
                    "@type": "java.util.HashMap",
                    "omopmap": _details(rows),
                    "omopmap_comment": comment,
                },
            }


def _table(id: int, db: Json | None, name: str, description: str, fields: Iterable[Json]) -> Json:
    return {
        "@id": id,
        "@type": f"{_MODEL}.Table",
        "db": db,
        "name": name,
        "description": description,
        "comment": "",
        "rowCount": -1,
        "rowsCheckedCount": -1,
        "isStem": False,
        "fields": _list(fields),
    }


def _field(id: int, table: int, item: Column | Field, nullable: bool, rows: Sequence[Pair]) -> Json:
    """`rows` are those that no arrow can show: constants, and "maps to nothing"."""
    return {
        "@id": id,
        "@type": f"{_MODEL}.Field",
        "table": _ref(table),
        "name": item.name,
        "type": item.type,
        "description": item.description,
        "comment": "\n".join(_comment(pair, pair.logic, pair.comment) for pair in rows),
        "isNullable": nullable,
        "isStem": False,
        "valueCounts": _NO_VALUES,
        **({"omopmap": _details(rows)} if rows else {}),
    }


def _arrow(source: int, target: int, pairs: Sequence[Pair], comment: str) -> Json:
    """An arrow is complete only where people have settled all its pairs."""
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
    kind = pair.kind.capitalize() if pair.target_column else "Maps to nothing"
    group = f", in group {pair.group}" if pair.group else ""
    return " ".join(filter(None, [provenance(pair), f"{kind}{group}.", *notes]))


def _tally(pairs: Sequence[Pair]) -> str:
    by_status = grouped(pairs, lambda pair: pair.status)
    return f"Pairs: {', '.join(f'{len(by_status[s])} {s}' for s in MEANINGS if s in by_status)}."


def _details(pairs: Sequence[Pair]) -> str:
    members = ("status", "kind", "probability", "group", "logic", "comment", "decided_by")
    details = [
        {name: getattr(pair, name) for name in members}
        | {"decided_at": pair.decided_at.isoformat() if pair.decided_at else None}
        for pair in pairs
    ]
    return json.dumps(details, ensure_ascii=False)


def _list(items: Iterable[Json]) -> Json:
    return {"@type": "java.util.ArrayList", "@items": list(items)}


def _ref(id: int) -> Json:
    return {"@ref": id}
