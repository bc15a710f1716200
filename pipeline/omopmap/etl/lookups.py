"""The steps that turn codes into concepts: vocabularies, value maps and operators."""

from collections.abc import Iterator

from omopmap.etl.branches import Term, value_field
from omopmap.etl.steps import WORK, SqlStep, listed
from omopmap.etl.trees import sql
from omopmap.schema.codes import CASELESS_VOCABULARIES, DOTTED_VOCABULARIES
from omopmap.schema.values import MAIN, NO_VALUES, ValueMaps

_OPERATORS = {"<": 4171756, "<=": 4171754, "=": 4172703, ">": 4172704, ">=": 4171755}
_DOMAINS = {MAIN: "Event", "value": "Meas Value", "operator": "Meas Value Operator"}
_DOMAINS |= {"specialty": "Provider", "type": "Type Concept"}

_CODES = """
SELECT s.lookup, s.code, s.concept_id AS source_concept_id, t.concept_id, t.domain_id,
  v.concept_id AS value_concept_id,
  ETL_INTEGER(ROW_NUMBER() OVER (PARTITION BY s.lookup, s.code ORDER BY t.concept_id)) AS part
FROM (
  SELECT f.lookup, f.code, f.concept_id, f.is_standard, ROW_NUMBER() OVER (
    PARTITION BY f.lookup, f.code
    ORDER BY f.spelling, f.place, f.form, f.is_invalid, f.concept_id
  ) AS choice
  FROM (
    SELECT l.lookup, l.place, l.spelling, l.form, c.concept_id,
      CASE
        WHEN l.form = 1 THEN :code
        WHEN c.concept_code LIKE '%.%' THEN REPLACE(:code, '.', '')
        WHEN LENGTH(c.concept_code) > 3
        THEN SUBSTRING(:code, 1, 3) || '.' || SUBSTRING(:code, 4, 50)
      END AS code,
      CASE WHEN NULLIF(c.invalid_reason, '') IS NULL THEN 0 ELSE 1 END AS is_invalid,
      CASE WHEN c.standard_concept = 'S' AND NULLIF(c.invalid_reason, '') IS NULL
        THEN 1 ELSE 0 END AS is_standard
    FROM cdm.concept AS c
    JOIN :lookups ON LOWER(c.vocabulary_id) = l.vocabulary_id
  ) AS f
  WHERE NOT f.code IS NULL
) AS s
LEFT JOIN (
  SELECT DISTINCT r.concept_id_1, r.concept_id_2 FROM cdm.concept_relationship AS r
  JOIN cdm.concept AS c ON c.concept_id = r.concept_id_2
  WHERE r.relationship_id = 'Maps to' AND NULLIF(r.invalid_reason, '') IS NULL
    AND c.standard_concept = 'S' AND NULLIF(c.invalid_reason, '') IS NULL
) AS m ON m.concept_id_1 = s.concept_id
LEFT JOIN cdm.concept AS t
  ON t.concept_id = COALESCE(m.concept_id_2, CASE WHEN s.is_standard = 1 THEN s.concept_id END)
LEFT JOIN (
  SELECT r.concept_id_1, MIN(r.concept_id_2) AS concept_id FROM cdm.concept_relationship AS r
  JOIN cdm.concept AS c ON c.concept_id = r.concept_id_2
  WHERE r.relationship_id = 'Maps to value' AND NULLIF(r.invalid_reason, '') IS NULL
  GROUP BY r.concept_id_1
) AS v ON v.concept_id_1 = s.concept_id
WHERE s.choice = 1
"""
_VALUE_MAPS = """
SELECT f.lookup, f.code, f.concept_id, f.domain_id, ETL_INTEGER(CASE
  WHEN f.wanted <> 'Event' AND COUNT(*) OVER (PARTITION BY f.lookup, f.code, f.misfit) > 1 THEN 0
  ELSE ROW_NUMBER() OVER (PARTITION BY f.lookup, f.code ORDER BY f.misfit, f.concept_id)
END) AS part
FROM (
  SELECT m.lookup, m.code, m.concept_id, m.is_shared, m.domain_id AS wanted,
    CASE WHEN c.standard_concept = 'S' THEN c.domain_id END AS domain_id,
    CASE
      WHEN m.concept_id = 0 OR c.domain_id = m.domain_id THEN 0
      WHEN m.domain_id = 'Event' AND NOT c.domain_id IN ('Unit', 'Meas Value') THEN 0
      ELSE 1
    END AS misfit
  FROM :rows LEFT JOIN cdm.concept AS c ON c.concept_id = m.concept_id
  WHERE m.concept_id = 0 OR (NOT c.concept_id IS NULL AND NULLIF(c.invalid_reason, '') IS NULL)
) AS f
WHERE f.misfit = 0 OR f.is_shared = 0
"""


class Lookups:
    """Numbers the look-ups that a plan uses, and then makes their steps."""

    def __init__(self, values: ValueMaps) -> None:
        self._values = values
        self._vocabularies: dict[tuple[str, ...], int] = {}
        self._maps: dict[tuple[Term, str, bool], int | None] = {}
        self._map_rows: list[list[str | int]] = []
        self.uses_operators = False

    def vocabularies(self, ids: tuple[str, ...]) -> int | None:
        """Return the number that selects these vocabularies, in this order, in the step `codes`."""
        return self._vocabularies.setdefault(ids, len(self._vocabularies) + 1) if ids else None

    def value_map(self, term: Term, role: str, shared: bool) -> int | None:
        """Return the number that selects a column's value map for one field, in `value_maps`.

        Rows that name the field come first. Where the column is `shared` by several fields, each
        takes of the other rows those whose concept is of its own domain.
        """
        at = term, value_field(role), shared
        if at not in self._maps:
            rows, number = list(self._entries(*at)), len(self._maps) + 1
            self._map_rows += [[number, *row] for row in rows]
            self._maps[at] = number if rows else None
        return self._maps[at]

    def _entries(self, term: Term, field: str, shared: bool) -> Iterator[tuple[str | int, ...]]:
        concepts = self._values.get(term.key, NO_VALUES).concepts
        named = {} if field == MAIN else concepts.get(field, {})
        own, domain = term == term.title, _DOMAINS.get(field, field.title())
        for code, ids in (concepts.get(MAIN, {}) | named).items():
            by_domain = code not in named and bool(shared or named)
            # "No concept" neither replaces a constant, nor answers for another field.
            elsewhere = (term.constant and not own) or (named and code not in named)
            kept = filter(None, ids) if elsewhere else ids
            if own == (not code):
                yield from ((code or term.column, each, domain, int(by_domain)) for each in kept)

    @property
    def vocabulary_ids(self) -> list[str]:
        """Every vocabulary that a look-up names."""
        return list(dict.fromkeys(each for ids in self._vocabularies for each in ids))

    def steps(self) -> Iterator[SqlStep]:
        """Yield the steps of the look-ups that are used."""
        if self._vocabularies:
            yield self._codes()
        if self._map_rows:
            yield self._value_maps()
        if self.uses_operators:
            signs = listed([*_OPERATORS.items()], {"symbol": "text", "concept_id": "integer"}, "o")
            query = sql(
                "SELECT o.symbol, COALESCE(c.concept_id, 0) AS concept_id FROM :signs "
                "LEFT JOIN cdm.concept AS c ON c.concept_id = o.concept_id",
                signs=signs,
            )
            yield SqlStep(
                WORK, "operators", query, ["The concept of the < in a result such as <5."]
            )

    def _codes(self) -> SqlStep:
        rows: list[list[str | int]] = [
            [number, place, each, form, spelling]
            for ids, number in self._vocabularies.items()
            for place, each in enumerate(map(str.lower, ids))
            for form in ((1, 2) if each.startswith(DOTTED_VOCABULARIES) else (1,))
            for spelling in ((1, 2) if each.startswith(CASELESS_VOCABULARIES) else (1,))
        ]
        types = {
            "lookup": "integer",
            "place": "integer",
            "vocabulary_id": "text",
            "form": "integer",
            "spelling": "integer",
        }
        code = sql("CASE WHEN l.spelling = 1 THEN c.concept_code ELSE LOWER(c.concept_code) END")
        query = sql(_CODES, lookups=listed(rows, types, "l"), code=code)
        note = (
            "Each code's source concept and standard concepts, from the first vocabulary with it."
        )
        forms = "ICD codes stand with and without their dot; they and genders also in lower case."
        return SqlStep(WORK, "codes", query, [note, forms])

    def _value_maps(self) -> SqlStep:
        types = {"lookup": "integer", "code": "text", "concept_id": "integer"}
        types |= {"domain_id": "text", "is_shared": "integer"}
        query = sql(_VALUE_MAPS, rows=listed(self._map_rows, types, "m"))
        notes = [
            "The concepts that people chose for codes.",
            "One that the vocabulary lacks or has retired is left out, so its code is unmapped.",
            "Rivals for a field that takes one concept have part 0, and are not used either.",
        ]
        return SqlStep(WORK, "value_maps", query, notes)
