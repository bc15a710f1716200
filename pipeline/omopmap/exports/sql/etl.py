"""What the script and the dbt project share: the steps, and what to tell their reader."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from omopmap.etl.compiler import compile_plan
from omopmap.etl.planning import Obstacle, Plan, Remedy, plan
from omopmap.etl.reading import Checkboxes
from omopmap.etl.steps import SOURCE, WORK, SourceTable, SqlStep
from omopmap.etl.trees import literal, relation, select, sql
from omopmap.exports.specification import Specification
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.dictionary import checkbox_column
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Status

REDCAP_TABLE = "redcap_export"


@dataclass(frozen=True, slots=True)
class ExportedEtl:
    """A mapping's steps, with those that read the source first."""

    steps: list[SqlStep]
    sources: dict[str, str]
    """Each source table, by the name that the steps use for it in `SOURCE`."""
    notes: list[str]


def exported_etl(specification: Specification, dialect: str) -> ExportedEtl:
    """Compile all of the mapping that can be built, with notes on what was left out and why."""
    given = specification
    chosen = plan(given.dictionary, given.cdm, given.pairs, given.value_maps)
    checkboxes = _checkboxes(given) if chosen.relations.flat else {}
    if unknown := {name for name, codes in checkboxes.items() if not codes}:
        chosen = _without(unknown, given)
    compiled = compile_plan(chosen, given.name, {n: c for n, c in checkboxes.items() if c})
    notes = []
    counts = Counter(p.status.upper() for p in given.in_use if p.status is not Status.REVIEWED)
    if listed := ", ".join(f"{count:,} {status}" for status, count in counts.items()):
        notes.append(f"Rows that no person has settled: {listed}. Each step names those it uses.")
    if chosen.relations.flat:
        notes.append(f"Load REDCap's export, which holds every form, as the table {REDCAP_TABLE}.")
        notes += _checkbox_notes(checkboxes, compiled.sources)
    for title, blocks in (("LEFT OUT, with all that depends on it:", True), ("Note:", False)):
        if own := [f"* {each}" for each in chosen.obstacles if each.blocks is blocks]:
            notes += [title, *own]
    return ExportedEtl(
        [*(_reading(table, dialect) for table in compiled.sources), *compiled.steps],
        {table.name: table.table or REDCAP_TABLE for table in compiled.sources},
        notes,
    )


def _reading(table: SourceTable, dialect: str) -> SqlStep:
    values = {}
    for column, name in table.columns.items():
        text = "ETL_DATE_TEXT" if classify(column.type) is Datatype.DATE else "ETL_SOURCE_TEXT"
        own = exp.Column(this=source_name(column.name, dialect), table=exp.to_identifier("s"))
        values[name] = sql(f"NULLIF(TRIM({text}(:a)), '')", a=own)
    query = select(values or {"nothing_read": literal(1)}, relation(SOURCE, table.name, "s"))
    return SqlStep(WORK, table.name, query, [f"{table.table or REDCAP_TABLE}, as text."])


def _checkboxes(specification: Specification) -> Checkboxes:
    """Find REDCap checkboxes without the data: by type, or by a rule that names `race___1`.

    The codes of each are those in the dictionary, in such rules and in its value map.
    """
    found: dict[str, dict[str, str]] = defaultdict(dict)
    drawn = {pair.source for pair in specification.in_use}
    for column in specification.dictionary.columns:
        if column.type == "checkbox" and column.key in drawn:
            name = column.name.lower()
            found[name] = {checkbox_column(name, each.code): each.code for each in column.codes}
    for pair in specification.in_use:
        for name, code in re.findall(r"(\w+?)___(\w+)", f"{pair.expression} {pair.filter}".lower()):
            found[name][checkbox_column(name, code)] = code
    for (_, name), values in specification.value_maps.items():
        if name in found:
            found[name] |= {checkbox_column(name, code): code for code in values.codes}
    return {name: list(codes.values()) for name, codes in found.items()}


def _without(checkboxes: set[str], given: Specification) -> Plan:
    """The plan without the fields that these checkboxes fill, and the events that they feed."""
    unread = [pair for pair in given.in_use if pair.source[1] in checkboxes]
    pairs = (pair for pair in given.pairs if pair not in unread or pair.target_table in DOMAINS)
    whole = plan(given.dictionary, given.cdm, pairs, given.value_maps)
    branches = [b for b in whole.branches if not any(p.source[1] in checkboxes for p in b.pairs)]
    obstacles = list(whole.obstacles)
    for pair in unread:
        message = f"The choices of {pair.source_column} are not known. List them in a value map."
        obstacles.append(
            Obstacle(pair.source_table, pair.target_table, Remedy.NAME_VOCABULARY, message)
        )
    return replace(whole, branches=branches, obstacles=list(dict.fromkeys(obstacles)))


def _checkbox_notes(checkboxes: Checkboxes, sources: Iterable[SourceTable]) -> Iterator[str]:
    for name, codes in checkboxes.items():
        if codes:
            yield f"Of the checkbox {name}, only these choices are read: {', '.join(codes)}."
    if plain := [c.name for table in sources for c in table.columns if c.type == "category"]:
        yield (
            f"Each is read as one column: {', '.join(plain)}. If one is a checkbox, name one of "
            "its columns (NAME___CODE) in a rule, and its choices in a value map."
        )


def source_name(name: str, dialect: str) -> exp.Identifier:
    """Quote a source's name. One that is all in one case is folded as the database folds names."""
    rules, identifier = sqlglot.Dialect.get_or_raise(dialect), exp.Identifier(this=name)
    folds = rules.normalization_strategy.name in ("LOWERCASE", "UPPERCASE")
    if folds and re.fullmatch(r"[a-z_][a-z0-9_]*|[A-Z_][A-Z0-9_]*", name):
        identifier = rules.normalize_identifier(identifier)
    return exp.Identifier(this=identifier.name, quoted=True)


def table_path(name: str) -> list[str]:
    """A source table's name in a database.

    >>> table_path("patients.csv"), table_path("dbo.patients")
    (['patients'], ['dbo', 'patients'])
    """
    name = re.sub(r"(?i)(?<=.)\.(csv|tsv|txt|sas7bdat)$", "", name)
    return name.split(".") if re.fullmatch(r"\w+\.\w+", name) else [name]


def comments(*texts: str) -> Iterator[str]:
    """Turn each text into a one-line SQL comment that nothing in the text can break out of."""
    # Databricks continues a comment after a backslash.
    return ("-- " + " ".join(text.replace("\0", " ").split()).rstrip("\\ ") for text in texts)
