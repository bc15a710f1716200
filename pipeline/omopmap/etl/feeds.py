"""Working out what fills each field: from a flow's pairs, and then from OMOP's conventions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from omopmap.etl.branches import (
    CONCEPT,
    RESULTS,
    FieldFeed,
    Term,
    companion,
    is_concept,
    is_source_concept,
    linked_table,
    role,
    value_field,
)
from omopmap.etl.obstacles import Remedy
from omopmap.etl.relations import Relations, quoted
from omopmap.etl.vocabularies import USUAL_VOCABULARIES
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.flows import SETTLED, Flow, precedence
from omopmap.schema.mapping import Pair, vocabulary_ids
from omopmap.schema.values import MAIN, NO_VALUES, VALUE, ValueMaps

BIRTH_PARTS = ("year_of_birth", "month_of_birth", "day_of_birth")
LONGEST_SUPPLY = 36500
_MOST_NAMED = 8

Report = Callable[[Remedy, str, Pair, bool], None]
"""A callback that takes an obstacle's remedy, message and pair, and whether it blocks."""


def term_of(pair: Pair) -> Term:
    """The value that a pair gives its field."""
    return Term(pair.source_table, pair.source_column, pair.expression.strip())


def drawn_feeds(flow: Flow, cdm: Cdm, report: Report) -> dict[str, FieldFeed]:
    """Return, by role, the feed that the flow's pairs give each field. Conflicts are reported."""
    fields = {role(field := cdm.fields[cdm.index[p.target]]): field for p in flow.fields}
    pairs, vocabularies = defaultdict(list), {}
    for pair in flow.fields:
        pairs[role(cdm.fields[cdm.index[pair.target]])].append(pair)
        if pair.vocabulary:
            vocabularies[pair.source] = vocabulary_ids(pair.vocabulary)
    feeds = {}
    for name, own in pairs.items():
        if terms := _narrowed_terms(name, fields[name], flow.source, pairs, report):
            pair = next((pair for pair in own if term_of(pair) == terms[0]), own[0])
            # A vocabulary stated on one pair also applies to the column's other pairs.
            shared = vocabularies.get(pair.source, ()) if pair.source_column else ()
            stated = vocabulary_ids(pair.vocabulary)
            inherits = not stated and not pair.expression
            feeds[name] = FieldFeed(terms[0], shared if inherits else stated, precedence(pair))
        if len(terms) > 1:
            named = [term.column or term.expression for term in terms]
            more = f" and {len(named) - _MOST_NAMED} more" if named[_MOST_NAMED:] else ""
            message = (
                f"Several feed {fields[name].name}: {', '.join(named[:_MOST_NAMED])}{more}. Keep "
                "one, combine them in an expression, or put each in a group of its own."
            )
            # Conflicting guesses must not block the reviewed rows, unless the field is required.
            blocks = own[0].settled or fields[name].required
            report(Remedy.CHOOSE_COLUMN, message, own[0], blocks)
            if not blocks:
                del feeds[name]
    return feeds


def _narrowed_terms(
    name: str, field: Field, driver: str, pairs: Mapping[str, list[Pair]], report: Report
) -> list[Term]:
    """Narrow down the terms mapped to one field. More than one left is a conflict.

    For example, an expression wins over bare columns, and an end date is never the start's column.
    """

    def columns(*roles: str) -> set[Term]:
        return {term_of(p).bare for r in roles for p in pairs.get(r, ()) if p.source_column}

    terms = list(dict.fromkeys(map(term_of, pairs[name])))
    if linked_table(field):
        codes = columns(CONCEPT) - columns("person_id", "event_id")
        for pair in (p for p in pairs[name] if term_of(p) in codes and not field.required):
            terms = [term for term in terms if term != term_of(pair)]
            message = f"{pair.source_column} is a code, so its arrow to {field.name} is left out."
            report(Remedy.REMOVE_ARROW, message, pair, False)
    if len(terms) < 2:
        return terms
    if combined := {t.expression: t for t in terms if t.expression and not t.constant}:
        return list(combined.values())
    starts = columns(*(r for r in pairs if re.search("(^event|_start)_date(time)?$", r)))
    later = [term for term in terms if term not in starts]
    if name == "days_supply" and len(terms) == 2 and len(later) == 1:
        end, start = later[0], next(term for term in terms if term in starts)
        if end in columns("event_end_date", "event_end_datetime", "verbatim_end_date"):
            days = f"{_as_date(end)} - {_as_date(start)}"
            # An end that is a placeholder lies before the start, or in the year 9999.
            sound = f"{days} BETWEEN 0 AND {LONGEST_SUPPLY}"
            return [replace(end, expression=f"CASE WHEN {sound} THEN {days} END")]
    if "_end_date" in name:
        return later or terms
    return _preferred(name, field, driver, terms, columns, pairs[name][0], report)


def _preferred(
    name: str,
    field: Field,
    driver: str,
    terms: list[Term],
    columns: Callable[[str], set[Term]],
    pair: Pair,
    report: Report,
) -> list[Term]:
    if field.primary_key or linked_table(field):
        return [term for term in terms if term.table == driver] or terms
    if name == f"{field.table}_source_value":
        # The key fills its source value only where no other column does.
        return [term for term in terms if term not in columns(f"{field.table}_id")] or terms
    shown = [term for term in terms if term in columns(companion(name, "source_value"))]
    if is_concept(name) and name != CONCEPT and len(shown) == 1:
        message = f"Several feed {field.name}. {shown[0].column} is used, as its source value is."
        report(Remedy.CHOOSE_COLUMN, message, pair, False)
        return shown
    return terms


def _as_date(term: Term) -> str:
    return f"CAST({quoted(term.table)}.{quoted(term.column)} AS DATE)"


def with_companions(
    feeds: Mapping[str, FieldFeed], roles: Sequence[str], relations: Relations, values: ValueMaps
) -> dict[str, FieldFeed]:
    """Add to `feeds` those of `roles` that conventions imply, such as a date from a datetime."""
    found = _own_concepts(feeds, values) if CONCEPT in roles else dict(feeds)
    for rule in (_dates, _results, _codes):
        for name, feed in list(rule(found, roles, relations, values)):
            # A feed implied by a settled pair replaces a guess.
            old = found.get(name)
            overrules = old and old.rank < SETTLED <= feed.rank and old.term != feed.term
            if name in roles and (not old or overrules):
                found[name] = replace(feed, implied=True)
    return found


def result_column(feeds: Mapping[str, FieldFeed]) -> Term | None:
    """The column that holds an event's result."""
    terms = (feeds[name].term for name in RESULTS if name in feeds)
    return next((term for term in terms if term.column), None)


def _own_concepts(feeds: Mapping[str, FieldFeed], values: ValueMaps) -> dict[str, FieldFeed]:
    """Look a wide table's concept and unit up by the column's name, instead of by its value."""
    found = dict(feeds)
    if result := result_column(feeds):
        mapped, number = values.get(result.key, NO_VALUES), feeds.get("value_as_number")
        for name in (CONCEPT, "unit_concept_id"):
            own, named = feeds.get(name), mapped.has_own(MAIN, value_field(name))
            if own is None and companion(name, "source_value") not in feeds:
                if named:
                    found[name] = FieldFeed(result.title, rank=SETTLED, implied=True)
                elif name == CONCEPT and mapped.has_codes(MAIN) and mapped.has_codes(VALUE):
                    # Each answer has both a concept and a value, as Usagi's files give them.
                    found[name] = FieldFeed(result.bare, rank=SETTLED, implied=True)
            elif own and own.term == result.bare and not own.vocabularies and (named or number):
                found[name] = replace(own, term=result.title)
    elif (own := feeds.get(CONCEPT)) and not own.term.expression:
        mapped = values.get(own.term.key, NO_VALUES)
        if mapped.has_own(MAIN) and not any(row.code and row.concept_id for row in mapped.rows):
            found[CONCEPT] = replace(own, term=own.term.title)
    return found


_Found = Iterator[tuple[str, FieldFeed]]


def _dates(
    feeds: dict[str, FieldFeed], _: Sequence[str], relations: Relations, __: ValueMaps
) -> _Found:
    for name, feed in feeds.items():
        column = relations.find(feed.term.table, feed.term.column)
        datatype = column.type.lower() if column and not feed.term.expression else ""
        if name.endswith("_datetime"):
            yield name.removesuffix("time"), feed
        elif name.endswith("_date") and re.search("timestamp|datetime", datatype):
            yield f"{name}time", feed
        dated = name == "year_of_birth" and classify(datatype) is not Datatype.NUMBER
        if name == "birth_datetime" or dated:
            yield from ((part, feed) for part in BIRTH_PARTS if part != name)


def _results(feeds: dict[str, FieldFeed], *_: object) -> _Found:
    for name in RESULTS:
        if (feed := feeds.get(name)) and not (is_concept(name) and feed.term.expression):
            plain = replace(feed, vocabularies=())
            yield "value_source_value", replace(plain, term=feed.term.original)
            if name in ("value_as_number", "value_source_value"):
                coded = feeds.get("value_as_concept_id")
                if name == "value_as_number" or not coded or coded.term != feed.term:
                    yield from (("value_as_number", plain), ("value_as_string", plain))


def _codes(
    feeds: dict[str, FieldFeed], roles: Sequence[str], _: Relations, values: ValueMaps
) -> _Found:
    for name, text, source in _concept_roles(tuple(roles)):
        feed = feeds.get(name) or feeds.get(source) or feeds.get(text)
        if feed is None:
            continue
        mapped = values.get(feed.term.key, NO_VALUES).has_codes(MAIN, value_field(name))
        known = feed.vocabularies or mapped or name in USUAL_VOCABULARIES
        if name not in feeds and not feed.term.constant and (known or name == CONCEPT):
            yield name, feed
        yield from _beside_concept(name, feed, feeds)


@cache
def _concept_roles(roles: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """List each standard concept's role, with its source value and source concept roles."""
    own = (name for name in roles if name.endswith("concept_id") and not is_source_concept(name))
    return [(n, companion(n, "source_value"), companion(n, "source_concept_id")) for n in own]


def _beside_concept(name: str, feed: FieldFeed, feeds: Mapping[str, FieldFeed]) -> _Found:
    text, term = companion(name, "source_value"), feed.term
    if not term.constant:
        if term.column:
            yield text, FieldFeed(term.bare, rank=feed.rank)
        if feed.vocabularies or (name in USUAL_VOCABULARIES and not term.expression):
            yield companion(name, "source_concept_id"), feed
    elif name == CONCEPT and (wide := term if term.column else result_column(feeds)):
        yield text, FieldFeed(wide.title, rank=feed.rank)
