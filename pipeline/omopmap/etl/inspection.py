"""Checking a branch for obstacles, and working out which source rows make a CDM row."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from omopmap.etl.branches import (
    CONCEPT,
    RESULTS,
    Branch,
    FieldFeed,
    Term,
    fields_by_role,
    is_concept,
    is_source_concept,
    role,
    value_field,
)
from omopmap.etl.drivers import needed
from omopmap.etl.feeds import BIRTH_PARTS, result_column
from omopmap.etl.obstacles import Obstacle, Remedy
from omopmap.etl.relations import Relations, RuleError
from omopmap.etl.vocabularies import USUAL_VOCABULARIES, propose_vocabulary
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.constants import constant_expression
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.dictionary import Column
from omopmap.schema.events import DOMAINS
from omopmap.schema.flows import SETTLED
from omopmap.schema.values import MAIN, NO_VALUES, ValueMaps

_DEATH = re.compile(r"death|dead|died|deceas|mort|expir|dth|(\b|_)dod(\b|_)", re.IGNORECASE)
_YES_NO = re.compile(r"(?i)(_yn|_flag|_ind)$|\b(y(es)? ?(/|or) ?no?)\b|\bwhether\b")
_ANSWERS = {"y", "n", "yes", "no", "true", "false", "checked", "unchecked"}


class Inspector:
    """Lists the obstacles of branches."""

    def __init__(
        self, relations: Relations, cdm: Cdm, branches: Sequence[Branch], values: ValueMaps
    ) -> None:
        self._relations, self._values = relations, values
        self._roles = {t: fields_by_role(cdm, t) for t in {branch.target for branch in branches}}
        self._read: dict[tuple[str, tuple[str, ...], bool], list[Column] | RuleError] = {}
        self._dated: dict[Term, set[str]] = defaultdict(set)
        self._targets: dict[str, set[str]] = defaultdict(set)
        for branch in branches:
            self._targets[branch.source].add(branch.target)
            for name, feed in branch.feeds.items():
                if name.endswith("_date") and not name.endswith("_period_end_date"):
                    self._dated[feed.term].add(branch.target)

    def obstacles(self, branch: Branch) -> Iterator[Obstacle]:
        """Yield a branch's obstacles.

        This also updates the branch: it drops faulty guesses, and sets `present` and `marked`.
        """
        roles = self._roles[branch.target]
        feeds = [(next(iter(roles[name].values())), feed) for name, feed in branch.feeds.items()]
        feeds += [(roles[name][table], feed) for (table, name), feed in branch.variants.items()]
        for field, feed in feeds:
            if not feed.implied and (found := self._fault(branch, field, feed)):
                remedy, message, blocks = found
                if blocks and feed.rank < SETTLED and not field.required:
                    # A bad guess must not hold back the rows that were reviewed.
                    branch.drop(feed)
                    message, blocks = f"{message} Until then this guess is left out.", False
                source = feed.term.table or branch.source
                about = field.name, feed.term.column
                yield Obstacle(source, field.table, remedy, message, *about, blocks=blocks)
        for term in branch.key:
            if term.expression and isinstance(error := self._columns(branch, term), RuleError):
                message = f"The key's expression is wrong. {error}"
                yield _about(branch, Remedy.FIX_EXPRESSION, message, column=term.column)
        yield from self._filters(branch)
        yield from self._unfed(branch)
        yield from self._presence(branch)

    def _columns(
        self, branch: Branch, term: Term, condition: bool = False
    ) -> list[Column] | RuleError:
        joined = condition and term.table != branch.source
        at = (
            term.expression,
            (term.table,) if joined else tuple(branch.scope(term.table)),
            condition,
        )
        if at not in self._read:
            from omopmap.etl.translation import columns_of

            try:
                self._read[at] = columns_of(at[0], self._relations, at[1], condition=condition)
            except RuleError as error:
                self._read[at] = error
        return self._read[at]

    def _conditions(self, branch: Branch) -> list[Term]:
        joined = (Term(join.table, "", text) for join in branch.joins for text in join.conditions)
        return [*(term for terms in branch.filters.values() for term in terms), *joined]

    def _filters(self, branch: Branch) -> Iterator[Obstacle]:
        for term in self._conditions(branch):
            if isinstance(error := self._columns(branch, term, True), RuleError):
                message = f"The filter is wrong. {error}"
                yield Obstacle(
                    term.table, branch.target, Remedy.FIX_FILTER, message, "", term.column
                )

    def _fault(
        self, branch: Branch, field: Field, feed: FieldFeed
    ) -> tuple[Remedy, str, bool] | None:
        term = feed.term
        if term.constant:
            return self._constant_fault(field, feed)
        if term.expression:
            if isinstance(error := self._columns(branch, term), RuleError):
                remedy = Remedy.FIX_EXPRESSION if term.column else Remedy.FIX_CONSTANT
                return remedy, f"The expression for {field.name} is wrong. {error}", True
            return None
        if not (column := self._relations.find(term.table, term.column)):
            return Remedy.FIX_CONSTANT, f"The constant for {field.name} has no value.", True
        if not is_concept(field.name):
            return None if feed.link else _type_fault(column, field)
        if feed.vocabularies or term.key in self._values or field.name in USUAL_VOCABULARIES:
            return None
        if is_source_concept(field.name):
            return None
        likely = propose_vocabulary(column)
        message = (
            f"{column.name} has no vocabulary or value map, so {field.name} will be 0."
            + f" Its text suggests {likely}." * bool(likely)
        )
        return Remedy.NAME_VOCABULARY, message, False

    def _constant_fault(self, field: Field, feed: FieldFeed) -> tuple[Remedy, str, bool] | None:
        term = feed.term
        if term.column and term == term.title:
            own = self._values.get(term.key, NO_VALUES).has_own(MAIN, value_field(role(field)))
            if own or not is_concept(field.name):
                return None
            message = (
                f"{field.name} will be 0. Give {term.column}'s own concept in a value map, or as "
                "its expression."
            )
            return Remedy.FIX_EXPRESSION, message, False
        try:
            if not (feed.link or (is_concept(field.name) and feed.vocabularies)):
                constant_expression(term.expression, field)
        except ValueError as error:
            return Remedy.FIX_CONSTANT, str(error), True
        return None

    def _unfed(self, branch: Branch) -> Iterator[Obstacle]:
        target = branch.target
        fields = [at[target] for at in self._roles[target].values() if target in at]
        unfed = [field for field in fields if role(field) not in branch.feeds]
        for field in needed(unfed):
            message = f"Nothing feeds {field.name}, which is required."
            yield _about(branch, Remedy.FEED_FIELD, message, field=field.name)
        for field in (f for f in unfed if f.required and is_concept(f.name)):
            typed = field.name.endswith("_type_concept_id")
            remedy = Remedy.SET_TYPE_CONCEPT if typed else Remedy.FEED_FIELD
            message = f"Nothing feeds {field.name}, so it will be 0."
            yield Obstacle(branch.source, target, remedy, message, field.name, blocks=False)

    def _presence(self, branch: Branch) -> Iterator[Obstacle]:
        feeds = branch.feeds
        if branch.target == "death" and (date := feeds.get("death_date")):
            branch.present = (date.term.unparsed,)
            if not self._conditions(branch) and not self._is_death_date(branch, date.term):
                message = (
                    f"Every row with a {date.term.column or 'date'} would be a death. "
                    "State a filter that keeps only the deaths."
                )
                yield _about(branch, Remedy.FIX_FILTER, message, "death_date", date.term.column)
        if branch.target in DOMAINS and (
            column := yes_no_column(branch, self._relations, self._values)
        ):
            read = (self._columns(branch, term, True) for term in self._conditions(branch))
            own = self._relations.find(column.table, column.column)
            if self._values.get(column.key, NO_VALUES).codes:
                branch.marked = column
            elif own and own.type == "checkbox":
                return  # Until it has a value map, every tick makes a row.
            elif not any(isinstance(c, RuleError) or own in c or _ticks(c, column) for c in read):
                message = (
                    f"Say which values of {column.column} make a row, in a filter such as "
                    f"{column.column} = 'Y' or in a value map."
                )
                yield _about(branch, Remedy.FIX_FILTER, message, column=column.column)

    def _is_death_date(self, branch: Branch, date: Term) -> bool:
        """Whether a date is plausibly a date of death, as opposed to any encounter's date."""
        column = self._relations.find(date.table, date.column)
        if date.expression and not date.constant:
            return True
        if column and _DEATH.search(f"{column.table} {column.name} {column.description}"):
            return True
        targets = self._targets[branch.source]
        events = "person" not in targets and not targets.isdisjoint({"visit_occurrence", *DOMAINS})
        return bool(column) and self._dated[date] == {"death"} and not events


def is_yes_no(column: Column, codes: Iterable[str] = ()) -> bool:
    """Whether a column answers yes or no, by its type, its wording, its value list or `codes`.

    >>> is_yes_no(Column("history", "smoker"), ["Y", "N"])
    True
    """
    listed = {code.lower() for code in (*codes, *(each.code for each in column.codes))}
    names = {re.split(r"[,;(]", each.name.lower())[0].strip() for each in column.codes}
    return (
        classify(column.type) is Datatype.FLAG
        or bool(listed and listed <= _ANSWERS)
        or {"yes", "no"} <= names
        or bool(_YES_NO.search(column.name) or _YES_NO.search(column.description))
    )


def yes_no_column(branch: Branch, relations: Relations, values: ValueMaps) -> Term | None:
    """Return the yes/no or checkbox column that says whether the event took place, if any."""
    concept = branch.feeds.get(CONCEPT)
    wide = concept is None or concept.term.constant
    result = result_column(branch.feeds) if wide else None
    term = concept.term if concept and concept.term.column else result
    term = term or next(iter(branch.present), None) if branch.group or term else None
    if not term or not (column := relations.find(term.table, term.column)):
        return None
    mapped = values.get(term.key, NO_VALUES)
    if any(row.makes_row is not None for row in mapped.rows):
        return term.bare
    if (term.expression and not term.constant) or (concept and concept.vocabularies and not wide):
        return None
    used = (f.term.key for n, f in branch.feeds.items() if not is_concept(n) or n in RESULTS)
    source_value = branch.feeds.get("event_source_value")
    only_concept = sum(key == term.key for key in used) <= bool(
        source_value and source_value.term.key == term.key
    )
    flag = column.type == "checkbox" or is_yes_no(column, mapped.codes)
    marks = flag or (wide and concept and only_concept)
    return term.bare if marks and classify(column.type) is not Datatype.DATE else None


def _ticks(columns: Sequence[Column], checkbox: Term) -> bool:
    return any(column.name.startswith(f"{checkbox.column}___") for column in columns)


def _type_fault(column: Column, field: Field) -> tuple[Remedy, str, bool] | None:
    given, wanted = classify(column.type), classify(field.type)
    write = f"Write an expression for {field.name}."
    if field.name in BIRTH_PARTS:
        aged = re.search(r"(?i)(^|[\W_])age($|[\W_])", column.name)
        return aged and (Remedy.FIX_EXPRESSION, f"{column.name} is an age. {write}", True)
    if given is Datatype.DATE and wanted.numeric:
        return Remedy.FIX_EXPRESSION, f"{column.name} is a date, not a number. {write}", True
    if given.numeric and wanted is Datatype.DATE:
        message = f"{column.name} is a number, and only one like 20301231 reads as a date."
        return Remedy.FIX_EXPRESSION, f"{message} If it is another kind: {write}", False
    if given is Datatype.NUMBER and wanted is Datatype.INTEGER and ",0)" not in column.type:
        message = f"{field.name} takes whole numbers, so fractions in {column.name} are left out."
        return Remedy.FIX_EXPRESSION, f"{message} To keep them, use ROUND in an expression.", False
    return None


def _about(
    branch: Branch, remedy: Remedy, message: str, field: str = "", column: str = ""
) -> Obstacle:
    return Obstacle(branch.source, branch.target, remedy, message, field, column, branch.group)
