"""The tables that are made from the others: observation periods, eras and `cdm_source`."""

import re
from collections.abc import Collection, Mapping, Sequence

from sqlglot import exp

from omopmap.etl.branches import Branch
from omopmap.etl.numbering import loaded_rows
from omopmap.etl.planning import Plan
from omopmap.etl.steps import CDM, WORK, SqlStep, StagedRows
from omopmap.etl.trees import (
    Tree,
    case,
    cast,
    column,
    first,
    left_join,
    literal,
    nested,
    relation,
    select,
    sql,
    union,
)
from omopmap.schema.cdm import CdmTable
from omopmap.schema.constants import constant_expression, constant_value
from omopmap.schema.events import DOMAINS
from omopmap.schema.flows import precedence

PERIOD = "observation_period"
ERAS = {"condition_era": "condition_occurrence", "drug_era": "drug_exposure"}
"""Each era table, with the table that it is derived from."""

_ERA_GAP = 30
_ACTIVITY = ("visit_occurrence", "visit_detail", *DOMAINS, "death", "note", "specimen")
_CDM_VERSIONS = {"5.4": 756265, "5.3": 1147638}

# Merges the spans of one person and concept that are at most `gap` days apart. The window that
# numbers the eras includes tied rows, since the two windows may sort ties differently.
_MERGED = """
SELECT m.person_id, m.concept_id, MIN(m.first_day) AS first_day, MAX(m.last_day) AS last_day,
  COUNT(*) AS spans, SUM(CASE WHEN m.gap BETWEEN 1 AND :gap THEN m.gap ELSE 0 END) AS gaps,
  MAX(m.type_id) AS type_id
FROM (
  SELECT g.*, SUM(CASE WHEN g.gap <= :gap THEN 0 ELSE 1 END) OVER (
    PARTITION BY g.person_id, g.concept_id ORDER BY g.first_day, g.last_day
  ) AS era
  FROM (
    SELECT s.*, ETL_DAYS(s.reach, s.first_day) AS gap FROM (
      SELECT s.*, MAX(s.last_day) OVER (
        PARTITION BY s.person_id, s.concept_id ORDER BY s.first_day, s.last_day
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
      ) AS reach
      FROM :spans
    ) AS s
  ) AS g
) AS m
GROUP BY m.person_id, m.concept_id, m.era
"""
_CONDITIONS = """
SELECT c.person_id, c.condition_concept_id AS concept_id, c.condition_start_date AS first_day,
  CASE
    WHEN c.condition_end_date >= c.condition_start_date THEN c.condition_end_date
    ELSE ETL_ADD_DAYS(c.condition_start_date, 1)
  END AS last_day, 0 AS type_id
FROM cdm.condition_occurrence AS c WHERE c.condition_concept_id <> 0
"""
_DRUGS = """
SELECT d.person_id, i.ingredient_id AS concept_id, d.drug_exposure_start_date AS first_day,
  CASE
    WHEN d.drug_exposure_end_date >= d.drug_exposure_start_date THEN d.drug_exposure_end_date
    ELSE d.drug_exposure_start_date
  END AS last_day, 0 AS type_id
FROM cdm.drug_exposure AS d
JOIN (
  SELECT DISTINCT c.concept_id AS ingredient_id, a.drug_id
  FROM (
    SELECT ancestor_concept_id AS ancestor_id, descendant_concept_id AS drug_id
    FROM cdm.concept_ancestor
    UNION ALL
    SELECT concept_id AS ancestor_id, concept_id AS drug_id
    FROM cdm.concept WHERE concept_class_id = 'Ingredient'
  ) AS a
  JOIN cdm.concept AS c ON c.concept_id = a.ancestor_id
  WHERE c.concept_class_id = 'Ingredient' AND c.standard_concept = 'S'
) AS i ON i.drug_id = d.drug_concept_id
"""


def era_rows(table: CdmTable) -> tuple[dict[str, Tree], Tree]:
    """Return an era table's values by field, and the subquery `r` that they are selected from."""
    spans = nested(sql(_DRUGS if table.name == "drug_era" else _CONDITIONS), "s")
    ends = {"person_id": "person_id", "concept_id": "concept_id", "start_date": "first_day"}
    ends |= {"end_date": "last_day", "_count": "spans", "gap_days": "gaps"}
    values = {
        field.name: cast(column(name, "r"), field.type)
        for field in table.fields
        for end, name in ends.items()
        if field.name.endswith(end)
    }
    return values, nested(sql(_MERGED, spans=spans, gap=_ERA_GAP), "r")


def period_rows(
    plan: Plan, table: CdmTable, staged: Sequence[StagedRows], built: Mapping[str, CdmTable]
) -> list[tuple[dict[str, Tree], Tree]]:
    """Return the values and subqueries of the observation periods.

    They are the merged enrolment spans and, for each person with none, one span over all events.
    """
    enrolment: list[exp.Select] = []
    activity = [_activity(built[name]) for name in _ACTIVITY if name in built]
    latest = "SELECT s.person_id, MAX(s.last_day) AS last_day FROM :spans GROUP BY s.person_id"
    events = sql(latest, spans=nested(union(activity), "s")) if activity else None
    for own in staged:
        values, where = loaded_rows(plan.cdm, table, own)
        names = "person_id", f"{PERIOD}_start_date", f"{PERIOD}_end_date", "period_type_concept_id"
        person, start, end, kind = (values[name] for name in names)
        enrolled, joins = _is_enrolment(plan, *own.branches.values()), []
        if enrolled and events:
            # An enrolment with no end date lasts until the person's last event.
            on = sql("v.person_id = r.person_id AND v.last_day > :start", start=start)
            joins.append(left_join(nested(events.copy(), "v"), on))
            stated = [column(names[2], "r")] * (names[2] in own.columns)
            end = first(*stated, column("last_day", "v"), start.copy())
        span = _span(person, start, end, kind, relation(WORK, own.name, "r"), where)
        span.set("joins", joins or None)
        (enrolment if enrolled else activity).append(span)
    usual = _constants(plan, table).get("period_type_concept_id", literal(0))
    values = {
        "person_id": column("person_id", "r"),
        f"{PERIOD}_start_date": column("first_day", "r"),
        f"{PERIOD}_end_date": column("last_day", "r"),
        "period_type_concept_id": sql("COALESCE(NULLIF(r.type_id, 0), :a)", a=usual),
    }
    found = []
    if enrolment:
        merged = sql(_MERGED, spans=nested(union(enrolment), "s"), gap=1)
        key = "ETL_TEXT(r.person_id) || '|' || ETL_TEXT(ETL_DAYS(ETL_LONG_AGO(), r.first_day))"
        found.append(({**values, "etl_key": sql(key)}, literal(nested(merged, "r"))))
    if activity:
        others = "WHERE NOT EXISTS (SELECT 1 FROM :e WHERE e.person_id = s.person_id)"
        whole = sql(
            "SELECT s.person_id, MIN(s.first_day) AS first_day, MAX(s.last_day) AS last_day, "
            f"MAX(s.type_id) AS type_id FROM :spans {others * bool(enrolment)} "
            "GROUP BY s.person_id",
            spans=nested(union(activity), "s"),
            e=nested(union(enrolment), "e") if enrolment else None,
        )
        found.append((values, nested(whole, "r")))
    return found


def _span(
    person: Tree, start: Tree, end: Tree, kind: Tree, rows: Tree, where: Tree | None
) -> exp.Select:
    values = {"person_id": person, "concept_id": literal(0), "first_day": start}
    return select(values | {"last_day": end, "type_id": kind}, rows, (), where)


def _activity(table: CdmTable) -> exp.Select:
    dates = [field for field in table.fields if field.type == "date"]
    start = column(dates[0].name, "r")
    ends = (column(field.name, "r") for field in dates if field.name.endswith("_end_date"))
    # An end date far in the future, such as 2999, means "ongoing", and is ignored.
    later = "EXTRACT(YEAR FROM :end) < 2900 AND :end > :start"
    end = case([(sql(later, end=own, start=start), own) for own in list(ends)[:1]], start)
    return _span(
        column("person_id", "r"), start, end, literal(0), relation(CDM, table.name, "r"), None
    )


def _is_enrolment(plan: Plan, branch: Branch, *_: Branch) -> bool:
    """Whether a branch's rows are enrolment spans, as opposed to encounters with gaps between."""
    start = branch.feeds[f"{PERIOD}_start_date"].term
    beside = [other for other in plan.branches if other.source == branch.source]
    events = (other for other in beside if other.target in _ACTIVITY)
    dated = any(feed.term == start for other in events for feed in other.feeds.values())
    return not dated and not re.search("(?i)encounter|visit|admission|appointment", branch.source)


def cdm_source(plan: Plan, table: CdmTable, name: str, built: Collection[str]) -> SqlStep:
    """Build the step for the one row of `cdm_source`. The mapping's constants override defaults."""
    today = cast(exp.CurrentDate(), "date")
    latest = sql("(SELECT MAX(observation_period_end_date) FROM cdm.observation_period)")
    version = sql(
        "(SELECT MAX(vocabulary_version) FROM cdm.vocabulary WHERE vocabulary_id = 'None')"
    )
    known = "(SELECT MAX(concept_id) FROM cdm.concept WHERE concept_id = :n)"
    defaults = {
        "cdm_source_name": literal(name[:255]),
        "cdm_source_abbreviation": literal(name[:25]),
        "cdm_holder": literal(name[:255]),
        "cdm_etl_reference": literal("omopmap"),
        "source_release_date": first(latest, today) if PERIOD in built else today,
        "cdm_release_date": today,
        "cdm_version": literal(plan.cdm.version[:10]),
        "cdm_version_concept_id": first(
            sql(known, n=_CDM_VERSIONS.get(plan.cdm.version, 0)), literal(0)
        ),
        "vocabulary_version": sql("SUBSTRING(COALESCE(:a, 'unknown'), 1, 20)", a=version),
    } | _constants(plan, table)
    values = {field.name: cast(defaults.get(field.name), field.type) for field in table.fields}
    return SqlStep(CDM, table.name, select(values), fields=table.fields)


def _constants(plan: Plan, table: CdmTable) -> dict[str, Tree]:
    found = {}
    for pair in sorted(plan.constants, key=precedence):
        if pair.target_table == table.name and pair.target_column and pair.expression:
            field = plan.cdm.fields[plan.cdm.index[pair.target]]
            try:
                text = constant_value(constant_expression(pair.expression, field))
            except ValueError:
                continue
            dated = sql("ETL_READ_TIMESTAMP(:a)", a=cast(text, "text"))
            found[field.name] = cast(dated if field.type.startswith("date") else text, field.type)
    return found
