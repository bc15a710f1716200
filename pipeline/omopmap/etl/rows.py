"""Compiling the branches from one source table to one target into a step of typed fields."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from omopmap.etl.branches import (
    CONCEPT,
    Branch,
    FieldFeed,
    KeyLink,
    Term,
    fields_by_role,
    is_concept,
    is_source_concept,
    linked_table,
    role,
)
from omopmap.etl.concepts import WHOLE, ConceptFields
from omopmap.etl.dialects import text_length
from omopmap.etl.drivers import needed
from omopmap.etl.lookups import Lookups
from omopmap.etl.planning import Plan
from omopmap.etl.reading import RowReader, SourceTables
from omopmap.etl.relations import Join
from omopmap.etl.staging import Input, Staging
from omopmap.etl.steps import WORK, RowFlag, SqlStep, StagedRows
from omopmap.etl.trees import (
    Tree,
    all_of,
    among,
    any_of,
    case,
    cast,
    caster,
    column,
    concatenated,
    first,
    left_join,
    literal,
    relation,
    sql,
)
from omopmap.schema.cdm import Field
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Status

_BIRTH = {"year_of_birth": (1850, 2200), "month_of_birth": (1, 12), "day_of_birth": (1, 31)}
_DATES = ("ETL_DATE", "ETL_TIMESTAMP")
_PLACEHOLDER = """EXTRACT(YEAR FROM :a) = 9999 OR EXTRACT(YEAR FROM :a) <= 1900 AND
  EXTRACT(YEAR FROM :a) * 10000 + EXTRACT(MONTH FROM :a) * 100 + EXTRACT(DAY FROM :a)
  IN (17530101, 18991230, 19000101)"""
"""The dates that databases and spreadsheets put for "unknown" or "not yet"."""
_OPERATOR = """CASE
  WHEN :x LIKE '<=%' OR :x LIKE '≤%' THEN '<=' WHEN :x LIKE '>=%' OR :x LIKE '≥%' THEN '>='
  WHEN :x LIKE '<%' THEN '<' WHEN :x LIKE '>%' THEN '>' WHEN :x LIKE '=%' THEN '=' END"""
_RESULT = """ETL_READ_NUMBER(CASE
  WHEN :x LIKE '<=%' OR :x LIKE '>=%' THEN TRIM(SUBSTRING(:x, 3, 99))
  WHEN :x LIKE '<%' OR :x LIKE '>%' OR :x LIKE '=%' OR :x LIKE '≤%' OR :x LIKE '≥%'
  THEN TRIM(SUBSTRING(:x, 2, 99)) ELSE :x END)"""
_NOT_READ = {
    "ETL_DATE": "is not a date",
    "ETL_TIMESTAMP": "is not a date",
    "ETL_FLOAT": "is not a number",
    "ETL_TEXT": "is too long",
}


@dataclass(frozen=True)
class Compilation:
    """The state that all the steps of one compilation share."""

    plan: Plan
    sources: SourceTables
    lookups: Lookups
    links: Mapping[tuple[KeyLink, bool], int]
    """The number of each link, keyed by the link and whether it must stay within one person."""
    order: Mapping[str, int]
    """Each CDM table's place in the build order. Links to tables not yet built are filled last."""
    origins: Mapping[int, int]
    """By branch, the number of the set of keys that its ids come from."""


def staged_column(field: Field, fields: Mapping[str, Field]) -> str:
    """Name a field's column in a staging step.

    Its counterparts `fields` share it if types match.
    """
    usual = next(iter(fields.values()))
    return (
        role(field) if field.type == usual.type else f"{role(field)}_{caster(field.type).lower()}"
    )


def within_person(plan: Plan, target: str, link: KeyLink) -> bool:
    """Whether both ends of a link belong to a person, who must then be the same."""
    tables = (target, link.table)
    return "person" not in tables and all((t, "person_id") in plan.cdm.index for t in tables)


class RowCompiler:
    """Makes the step for some branches with one source table and one target."""

    def __init__(self, shared: Compilation, branches: Mapping[int, Branch]) -> None:
        self._shared, self._branches = shared, list(branches.values())
        self._target = self._branches[0].target
        self._roles = fields_by_role(shared.plan.cdm, self._target)
        tables = list(dict.fromkeys(table for at in self._roles.values() for table in at))
        self._tables = [self._target, *(table for table in tables if table != self._target)]
        self._staging = Staging(shared.sources, branches, self._tables)
        self._concepts = ConceptFields(self._staging, shared.lookups, shared.plan.values)
        self._values = self._staging.final.values
        self._person: Tree = literal(0)
        self._fed: dict[str, list[FieldFeed]] = {}
        for branch in self._branches:
            for name, feed in (
                *branch.feeds.items(),
                *((n, f) for (_, n), f in branch.variants.items()),
            ):
                self._fed.setdefault(name, []).append(feed)

    def compile(self, name: str) -> tuple[SqlStep, StagedRows]:
        """Return the staging step, and a description of its columns."""
        staging = self._staging
        self._values["etl_branch"] = column("etl_branch", "r")
        origins = [self._shared.origins[number] for number in staging.branches]
        self._values["etl_origin"] = literal(staging.input("origin", origins, "integer"))
        self._choose_rows()
        self._check_owners()
        self._keys()
        for each in sorted(self._roles, key=lambda each: each != "person_id"):
            self._fill(each)
        query = staging.query()
        source = self._shared.sources.table(self._branches[0].source)
        flags, reasons = [flag for flag, _ in staging.flags], list(staging.reasons)
        staged = StagedRows(
            name, source, staging.branches, self._tables, reasons, flags, list(self._values)
        )
        return SqlStep(WORK, name, query, list(self._notes(staged))), staged

    def _notes(self, staged: StagedRows) -> Iterator[str]:
        yield f"{self._branches[0].source} -> {self._target}"
        yield "A row is loaded if etl_reason is NULL."
        yield from (f"etl_reason {n}: {text}" for n, (text, _) in enumerate(staged.reasons, 1))
        if staged.tables[1:]:
            yield "etl_table: " + ", ".join(f"{n} {t}" for n, t in enumerate(staged.tables))
        for pair in dict.fromkeys(pair for branch in self._branches for pair in branch.pairs):
            what = pair.source_column or pair.expression or "a rule"
            where = pair.target_column or pair.target_table
            if pair.status is not Status.REVIEWED:
                yield f"{pair.status.upper()}, not settled by a person: {what} -> {where}"
            if pair.logic:
                yield f"Note on {what} -> {where}: {pair.logic}"

    def _choose_rows(self) -> None:
        """Route each row to its CDM table, and leave out those that fail a filter or a join."""
        staging, branches = self._staging, self._branches
        stated = [
            any(b.filters.values()) or any(j.conditions for j in b.joins if not j.on)
            for b in branches
        ]
        named: list[Input] = [
            (_named_table, tuple((self._tables.index(t), f) for t, f in b.filters.items()))
            if own
            else 0
            for b, own in zip(branches, stated, strict=True)
        ]
        usual = literal(staging.input("table", named, "integer"))
        if self._target in DOMAINS:
            self._concepts.route(usual)
            self._values |= {name: column(name, "r") for name in ("etl_table", "etl_part")}
        joined = dict.fromkeys(j.table for branch in branches for j in branch.joins if j.on)
        if any(stated):
            self._filter(sql(":a IS NULL", a=usual), joined)
        for table in self._tables:
            # A table's filter also applies to the rows routed to it from a target with no filter.
            mixed = [b.filters.get(table) if not all(b.filters.values()) else () for b in branches]
            if fails := staging.input(
                "fails", [(_fails, f) if f else None for f in mixed], "integer"
            ):
                self._filter(staging.in_tables([table], sql(":a = 1", a=fails)), joined)
        for table in joined:
            self._check_join(table)
        marks = [b.marked and (_marked, b.marked, self._marks(b.marked)) for b in branches]
        if marked := staging.input("marked", marks, "integer"):
            staging.leave_out(sql(":a = 0", a=marked), "has no marked value", filtered=True)

    def _filter(self, failed: Tree, joined: Iterable[str]) -> None:
        """Leave out rows that fail the filter, unless only a missing joined row makes it NULL."""
        if absent := [*filter(None, map(self._absent, joined))]:
            filters: list[Input] = [(_refused, tuple(b.filters.values())) for b in self._branches]
            refused = self._staging.input("refused", filters, "integer")
            undecided = case([(any_of(absent), 1)], literal(0))
            failed = sql(":a AND (:b = 1 OR :c = 0)", a=failed, b=refused, c=undecided)
        self._staging.leave_out(failed, "does not meet the filter", filtered=True)

    def _check_owners(self) -> None:
        """Leave out addresses whose person or site is not loaded. Branches share their owners."""
        staging, missing = self._staging, list[Tree]()
        for term, link in self._branches[0].owners:
            if number := self._shared.links.get((link, False)):
                key = literal(staging.input("owner", [term] * len(self._branches)))
                alias = f"owner_{len(missing)}"
                join = link_join(link.table, alias, literal(number), key, literal(0))
                staging.final.joins.append(join)
                missing.append(sql("COALESCE(:a, 1) > 0", a=column("etl_repeat", alias)))
        if missing:
            reason = f"belongs to no {link.table.replace('_', ' ')} that is loaded"
            staging.leave_out(all_of(missing), reason, filtered=True)

    def _marks(self, term: Term) -> tuple[str, ...]:
        return self._shared.plan.values[term.key].marked

    def _join(self, table: str) -> Join:
        return next(j for branch in self._branches for j in branch.joins if j.table == table)

    def _match_count(self, table: str) -> Tree | None:
        joined = (any(join.table == table for join in b.joins) for b in self._branches)
        counts: list[Input] = [(_matches, table) if own else None for own in joined]
        return self._staging.input(table, counts, "integer")

    def _shares_key(self, table: str) -> bool:
        """Whether `table` is joined on the key of the driver, as `drug_order` is to `orders`."""
        key = self._shared.plan.relations.own_key(self._branches[0].source)
        return {other.key for _, other in self._join(table).on} == {c.key for c in key}

    def _vital(self) -> set[str]:
        own = [at[self._target] for at in self._roles.values() if self._target in at]
        return set(map(role, needed(own)))

    def _absent(self, table: str) -> Tree | None:
        """Whether the row cannot be made because the joined table has no row for it."""
        roles = self._vital() | ({CONCEPT} if self._shares_key(table) else set())
        state = self._if_needed(table, roles, self._match_count(table))
        return state and sql(":n < 0", n=state)

    def _check_join(self, table: str) -> None:
        staging, relations = self._staging, self._shared.plan.relations
        matches, unwanted = self._match_count(table), f"does not meet the filter of {table}"
        if state := self._if_needed(table, {CONCEPT, *self._vital()}, matches):
            staging.leave_out(sql(":n = 0", n=state), unwanted, filtered=True)
        if absent := self._absent(table):
            orphan = any(relations.parent(other) == own for own, other in self._join(table).on)
            filtered = self._shares_key(table) and not orphan
            staging.leave_out(absent, f"has no row in {table}", filtered=filtered)
        staging.leave_out(sql(":n > 1", n=matches), f"matches several rows of {table}")
        flag = RowFlag("link", "", f"has no row in {table}", dict.fromkeys(self._tables, table))
        staging.flags.append((flag, sql(":n = -1", n=matches)))

    def _if_needed(self, table: str, roles: set[str], matches: Tree | None) -> Tree | None:
        """Return `matches` where `table` gives a branch its key or one of `roles`; else NULL."""
        needs = []
        for branch in self._branches:
            terms = (feed.term for name, feed in branch.feeds.items() if name in roles)
            needs.append(int(any(term.table == table for term in (*branch.key, *terms))))
        needed = self._staging.input("needed", needs, "integer") if any(needs) else None
        return needed and case([(sql(":a = 1", a=needed), matches)])

    def _keys(self) -> None:
        staging = self._staging
        keys = [self._key(branch) for branch in self._branches]
        if key := staging.input("key", keys):
            self._values["etl_key"] = key
            if self._target == "person":
                staging.leave_out(sql(":a IS NULL", a=key), "has no key")
        source = self._branches[0].source
        for (link, _), number in self._shared.links.items():
            if link.table == self._target and (term := dict(link.keys).get(source)):
                values: list[Input] = [term] * len(self._branches)
                self._values[f"etl_key_{number}"] = literal(staging.input("key", values))

    def _key(self, branch: Branch) -> Input:
        terms = branch.key
        if self._target == "location" or (self._target in ("provider", "care_site") and not terms):
            # A row with no key of its own is identified by all its values.
            own = (branch.feeds.get(name) for name in self._roles)
            terms = tuple(
                feed.term if feed and not feed.link else Term("", "", "''") for feed in own
            )
        return (_joined_key, terms) if terms[1:] else next(iter(terms), None)

    def _fill(self, name: str) -> None:
        fields = self._roles[name]
        field = next(iter(fields.values()))
        if name == "operator_concept_id" and "value_as_number" in self._fed:
            self._values[name] = self._operator()
        elif is_concept(name):
            if name in self._fed or (name == "value_as_concept_id" and self._concepts.answer):
                self._values[name] = self._concept(name, fields)
            elif given := self._concepts.of_event(name):
                self._values[name] = cast(given, "integer")
        elif name not in self._fed:
            return
        elif linked_table(field):
            self._link(name, fields)
        else:
            for own in {staged_column(f, fields): f for f in fields.values()}.values():
                self._plain(name, own, {t: f for t, f in fields.items() if f.type == own.type})

    def _text(self, name: str) -> Tree:
        return literal(self._staging.of_feeds(name, lambda _, feed: feed.term))

    def _converted(self, name: str, template: str) -> Tree:
        staging, text = self._staging, self._text(name)
        return staging.add(
            staging.converting, name, (template, text), lambda: sql(template, x=text)
        )

    def _concept(self, name: str, fields: Mapping[str, Field]) -> Tree:
        found = self._concepts.find(name)
        value, code = found.concept, found.code
        if given := self._concepts.of_event(name):
            value = first(value, given)
        looked_up = code and not all(feed.term.constant for feed in self._fed[name])
        coded = sql("NOT :a IS NULL", a=code)
        if name == "value_as_concept_id":
            value = first(value, *filter(None, [self._concepts.answer]))
            if "value_as_number" in self._fed:
                coded = sql(
                    ":a AND :n IS NULL", a=coded, n=self._converted("value_as_number", _RESULT)
                )
        concept = first(value, case([(coded, 0)])) if looked_up else value
        if code and looked_up and not is_source_concept(name):
            self._concepts.count(name, _names(fields), concept, code, value)
        return cast(concept, "integer")

    def _operator(self) -> Tree:
        staging, name = self._staging, "operator_concept_id"
        number = self._converted("value_as_number", _RESULT)
        sign = case(
            [(sql("NOT :n IS NULL", n=number), self._converted("value_as_number", _OPERATOR))]
        )
        values: list[Tree] = [
            column("concept_id", "o"),
            *filter(None, [self._concepts.of_event(name)]),
        ]
        if name in self._fed:
            found = self._concepts.find(name)
            values.insert(0, found.concept)
            if found.code:
                sign = first(found.code, sign)
                values.append(case([(sql("NOT :a IS NULL", a=found.code), 0)]))
        self._shared.lookups.uses_operators = True
        operators = relation(WORK, "operators", "o")
        staging.final.joins.append(left_join(operators, sql("o.symbol = :a", a=sign)))
        return cast(first(*values), "integer")

    def _link(self, name: str, fields: Mapping[str, Field]) -> None:
        staging, shared = self._staging, self._shared
        field = next(iter(fields.values()))

        def number(_: Branch, feed: FieldFeed) -> Input:
            if not (link := feed.link):
                return None
            return shared.links.get((link, within_person(shared.plan, self._target, link)))

        if not (link := staging.of_feeds(name, number, "integer")):
            return
        own = next(f.link for f in self._fed[name] if f.link and number(self._branches[0], f))
        key, personal = self._text(name), within_person(shared.plan, self._target, own)
        if shared.order[own.table] >= shared.order[self._target]:
            self._values |= {f"etl_late_{name}": key, f"etl_link_{name}": link}
            return
        person = self._person if personal else literal(0)
        alias = staging.join(
            staging.converting, name, lambda a: link_join(own.table, a, link, key, person)
        )
        if name == "person_id":
            self._person = column("id", alias)
        value = staging.add(staging.converting, name, name, lambda: column("id", alias))
        self._values[name] = value
        reason = "is not found for this person" if personal else "is not found"
        self._account(field, fields, key, "link", {reason: _lost(key, value)})

    def _plain(self, name: str, field: Field, fields: Mapping[str, Field]) -> None:
        text, kind = self._text(name), caster(field.type)
        value = self._value(name, field, text)
        self._values[staged_column(field, self._roles[name])] = cast(value, field.type)
        length = text_length(field.type)
        if length and _may_be_cut(field, length):
            cut = sql("LENGTH(:a) > :n AND NOT :b IS NULL", a=text, n=length, b=value)
            flag = RowFlag("value", name, f"is cut to {length} characters", _names(fields))
            self._staging.flags.append((flag, cut))
        drawn = not all(feed.implied for feed in self._fed[name])
        told = name in ("value_as_number", "value_as_string") or (kind == "ETL_TEXT" and not length)
        counted = drawn and not told and not (length and _may_be_cut(field, length))
        reason = _NOT_READ.get(kind, "is not a whole number that the field can hold")
        reason = f"is not a {name.partition('_')[0]}" if name in _BIRTH else reason
        reasons = {reason: _lost(text, value)}
        if kind in _DATES or name in _BIRTH:
            text = first(text, *self._unparsed(name))
            unread = sql(":a IS NULL AND :b", a=self._moment(name), b=_lost(text, value))
            reasons = {reason: unread, "is a placeholder date": self._is_placeholder(name)}
        self._account(field, fields, text, "value" if counted else "", reasons)
        if field.name == "observation_period_end_date":
            start = self._values["observation_period_start_date"]
            early = sql("ETL_DATE(:a) < :b", a=value, b=start)
            self._staging.leave_out(early, "ends before it starts")

    def _unparsed(self, name: str) -> Iterator[Tree]:
        """The column's own text, where an expression reads it as a date."""
        if any(feed.term.unparsed != feed.term for feed in self._fed[name]):
            yield literal(self._staging.of_feeds(name, lambda _, feed: feed.term.unparsed))

    def _value(self, name: str, field: Field, text: Tree) -> Tree:
        kind, length = caster(field.type), text_length(field.type)
        if name in _BIRTH:
            return self._birth_part(name, text)
        if name == "value_as_number":
            return self._result()
        if kind in _DATES:
            return case([(self._is_placeholder(name), None)], self._moment(name))
        if kind != "ETL_TEXT":
            number = self._converted(name, "ETL_READ_NUMBER(:x)")
            most = 2**53 if kind == "ETL_BIGINT" else 2**31 - 1
            return (
                number
                if kind == "ETL_FLOAT"
                else literal(sql(WHOLE, n=number, least=-most, most=most))
            )
        if name == "event_time":
            text = first(sql("SUBSTRING(ETL_DATE_TEXT(:a), 12, 8)", a=self._moment(name)), text)
        if name == "value_as_string" and "value_as_number" in self._fed:
            implied = self._staging.of_feeds(name, lambda _, feed: int(feed.implied), "integer")
            text = case([(sql(":a = 0 OR :n IS NULL", a=implied, n=self._result()), text)])
        if not length:
            return text
        too_long = (
            sql("SUBSTRING(:a, 1, :n)", a=text, n=length) if _may_be_cut(field, length) else None
        )
        return case([(sql("LENGTH(:a) <= :n", a=text, n=length), text)], too_long)

    def _moment(self, name: str) -> Tree:
        return self._converted(name, "ETL_READ_TIMESTAMP(:x)")

    def _is_placeholder(self, name: str) -> Tree:
        return literal(sql(_PLACEHOLDER, a=self._moment(name)))

    def _result(self) -> Tree:
        """Return the numeric result.

        It is NULL for `<5` in a table with no field for the operator.
        """
        sign = self._converted("value_as_number", _OPERATOR)
        lacking = [t for t in self._tables if t not in self._roles.get("operator_concept_id", ())]
        number = self._converted("value_as_number", _RESULT)
        if not lacking:
            return number
        return case([(self._staging.in_tables(lacking, sql(":a <> '='", a=sign)), None)], number)

    def _birth_part(self, name: str, text: Tree) -> Tree:
        part = sql(f"EXTRACT({name.partition('_')[0]} FROM :a)", a=self._moment(name))
        part = case([(self._is_placeholder(name), None)], part)
        if all(feed.implied for feed in self._fed[name]) and name != "year_of_birth":
            return literal(part)
        # A year alone may be followed by its month: 1980-05.
        head = "CASE WHEN :x LIKE '____-__' THEN SUBSTRING(:x, 1, 4) ELSE :x END"
        number = self._converted(name, f"ETL_READ_NUMBER({head})")
        return first(part, sql(WHOLE, n=number, least=_BIRTH[name][0], most=_BIRTH[name][1]))

    def _account(
        self,
        field: Field,
        fields: Mapping[str, Field],
        text: Tree,
        kind: str,
        reasons: Mapping[str, Tree],
    ) -> None:
        """Reject rows whose required value is missing or bad, and flag bad optional values."""
        staging, field = self._staging, fields.get(self._target, field)
        if required := [each.table for each in needed(fields.values())]:
            for reason, lost in {"is empty": sql(":a IS NULL", a=text), **reasons}.items():
                staging.leave_out(staging.in_tables(required, lost), f"{field.name} {reason}")
        if kind and len(required) < len(fields):
            for reason, lost in reasons.items():
                staging.flags.append((RowFlag(kind, role(field), reason, _names(fields)), lost))


def _lost(text: Tree, value: Tree) -> Tree:
    return literal(sql("NOT :text IS NULL AND :value IS NULL", text=text, value=value))


def link_join(table: str, alias: str, link: Tree, key: Tree, person: Tree) -> exp.Join:
    """The join that finds the id for a source's key."""
    on = f"{alias}.link = :link AND {alias}.source_key = :key AND {alias}.person_id = :person"
    return left_join(
        relation(WORK, f"links_{table}", alias), sql(on, link=link, key=key, person=person)
    )


def _names(fields: Mapping[str, Field]) -> dict[str, str]:
    return {table: field.name for table, field in fields.items()}


def _may_be_cut(field: Field, length: int) -> bool:
    """Whether a long value may be truncated, as a name may, or is dropped, as a zip code is."""
    return length >= 50 or field.name == "stop_reason"


def _named_table(reader: RowReader, filters: tuple[tuple[int, tuple[Term, ...]], ...]) -> Tree:
    """Build SQL for the number of the first table whose filter the row meets; NULL for none."""
    return case((reader.holds(terms), number) for number, terms in filters)


def _fails(reader: RowReader, terms: tuple[Term, ...]) -> Tree:
    return case([(reader.holds(terms), 0)], literal(1))


def _refused(reader: RowReader, filters: tuple[tuple[Term, ...], ...]) -> Tree:
    """1 where every table's filter is false, and not merely NULL."""
    false = (sql("NOT :a", a=reader.holds(terms)) for terms in filters)
    return case([(all_of(false), 1)], literal(0))


def _matches(reader: RowReader, table: str) -> Tree:
    """How many joined rows match: -1 where the key is not found, and -2 where it is empty."""
    missing = case([(sql(":a IS NULL", a=reader.key_of(table)), -2)], literal(-1))
    return cast(first(reader.matches(table), missing), "integer")


def _marked(reader: RowReader, term: Term, codes: tuple[str, ...]) -> Tree:
    return case([(any_of([among(reader.text(term), codes)] if codes else []), 1)], literal(0))


def _joined_key(reader: RowReader, terms: tuple[Term, ...]) -> Tree:
    """Join several values into one text key, escaped so that different values never collide."""
    escaped = "COALESCE(REPLACE(REPLACE(:a, '^', '^^'), '|', '^|'), '') || '|'"
    return concatenated(
        literal("|") if term.expression == "''" else sql(escaped, a=reader.text(term))
        for term in terms
    )
