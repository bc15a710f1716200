"""Planning a mapping's ETL without any data: what will be built, and what blocks the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from omopmap.etl.branches import (
    CONCEPT,
    DERIVED_TABLES,
    RESULTS,
    Branch,
    FieldFeed,
    Term,
    fields_by_role,
    is_vocabulary,
    linked_table,
)
from omopmap.etl.drivers import Drivers, Supplier
from omopmap.etl.feeds import drawn_feeds, result_column, term_of, with_companions
from omopmap.etl.inspection import Inspector
from omopmap.etl.links import Linker
from omopmap.etl.obstacles import Obstacle, Remedy, blocking
from omopmap.etl.relations import Relations
from omopmap.etl.vocabularies import propose_vocabulary
from omopmap.schema.cdm import Cdm
from omopmap.schema.constants import constant_expression
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.events import DOMAINS
from omopmap.schema.flows import Flow, flows_between
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.values import ValueMaps

__all__ = ["Obstacle", "Plan", "Remedy", "plan", "propose_vocabulary"]

_PLAINLY_TYPED = re.compile(r"[\w :.+-]+|\"[^\"]*\"")


@dataclass(frozen=True)
class Plan:
    """The branches that a mapping will build, and its obstacles."""

    relations: Relations
    cdm: Cdm
    values: ValueMaps
    branches: Sequence[Branch]
    """The branches that no obstacle blocks."""
    all_branches: Sequence[Branch]
    """Those and the blocked ones."""
    constants: Sequence[Pair]
    """The constants that name no source table, and so apply to all."""
    obstacles: Sequence[Obstacle]
    """The answer to "Will it run?", by source table."""
    proposed_joins: Mapping[tuple[str, str], str]
    """By source table and CDM table, the `join` for a steward to confirm."""
    joined: Mapping[tuple[str, str], Sequence[str]]
    """By source table and CDM table, the tables that are joined to it, stated or not."""
    people_apart: bool
    """Whether one key in two tables of people means two people."""

    @property
    def blockers(self) -> list[Obstacle]:
        """The obstacles that stop a build."""
        return blocking(self.obstacles)


def plan(
    dictionary: Dictionary, cdm: Cdm, pairs: Iterable[Pair], values: ValueMaps | None = None
) -> Plan:
    """Plan the ETL of `pairs`. Guesses are used, but never in place of a settled pair.

    >>> from omopmap.schema.catalogue import load_cdm
    >>> from omopmap.schema.dictionary import Column, Table
    >>> dictionary = Dictionary((Table("people", (Column("people", "id"),)),))
    >>> pair = Pair("people", "id", "person", "person_id", Status.REVIEWED, Kind.KEY)
    >>> print(*plan(dictionary, load_cdm(), [pair]).blockers)
    people -> person: Nothing feeds year_of_birth, which is required.
    """
    used = [p for p in pairs if p.target_table and p.status is not Status.REJECTED]
    relations, values = Relations(dictionary, used), values or {}
    used = [_respelled(pair, relations, cdm) for pair in used]
    obstacles = list(_unusable(used))
    used = [pair for pair in used if not (pair.source_table and _is_generated(pair.target_table))]
    constants = [pair for pair in used if not pair.source_table]
    drivers = Drivers(relations, cdm, used)
    maker = _BranchMaker(relations, cdm, constants, values)
    made = [branch for driver in drivers.drivers for branch in maker.branches(driver)]
    branches, found = [branch for branch, _ in made], {id(b): own for b, own in made}
    linker = Linker(relations, cdm, branches)
    for branch, obstacle in linker.link():
        found[id(branch)].append(obstacle)
    inspector = Inspector(relations, cdm, branches, values)
    for branch in branches:
        own = found[id(branch)]
        named = {obstacle.field for obstacle in blocking(own)}
        own += [o for o in inspector.obstacles(branch) if not o.field or o.field not in named]
    obstacles += [*drivers.obstacles, *(each for own in found.values() for each in own)]
    obstacles += _unused_constants(constants, drivers.drivers, branches)
    if not branches and not blocking(obstacles):
        obstacles.append(Obstacle("", "", Remedy.FEED_FIELD, "No column feeds a CDM table yet."))
    order = {table.name: n for n, table in enumerate(dictionary.tables)}
    return Plan(
        relations,
        cdm,
        values,
        _buildable([branch for branch in branches if not blocking(found[id(branch)])], cdm),
        branches,
        constants,
        sorted(dict.fromkeys(obstacles), key=lambda o: (order.get(o.source, -1), not o.blocks)),
        drivers.proposals,
        {(d.source, t): [j.table for j in d.joins] for d in drivers.drivers for t in d.targets},
        linker.people_apart,
    )


def _respelled(pair: Pair, relations: Relations, cdm: Cdm) -> Pair:
    """Respell a pair as the dictionary does, and turn a plainly typed constant into SQL."""
    table = pair.source_table and relations.table(pair.source_table).name
    column = relations.find(table, pair.source_column) if pair.source_column else None
    expression = pair.expression.strip()
    if pair.target_column and not column and _PLAINLY_TYPED.fullmatch(expression):
        names = re.findall(r"\w+", expression) if table else []
        if not any(relations.find(table, name) for name in names) and expression.upper() != "NULL":
            with suppress(ValueError):
                expression = constant_expression(expression, cdm.fields[cdm.index[pair.target]])
    new = table, column.name if column else "", *pair.target, expression
    old = pair.source_table, pair.source_column, pair.target_table, pair.target_column
    if new == (*old, pair.expression):
        return pair
    names = ["source_table", "source_column", "target_table", "target_column", "expression"]
    return replace(pair, **dict(zip(names, new, strict=True)))  # type: ignore[arg-type]


def _is_generated(table: str) -> bool:
    """Whether a table is derived from the others, or comes with the vocabulary."""
    return table in DERIVED_TABLES or is_vocabulary(table)


def _unusable(pairs: Iterable[Pair]) -> Iterator[Obstacle]:
    for pair in pairs:
        source, target = pair.source_table, pair.target_table
        if source and _is_generated(target):
            message = f"{target} is made for you, so the arrows to it are left out."
            yield Obstacle(source, target, Remedy.REMOVE_ARROW, message, blocks=False)
        elif pair.kind is Kind.DERIVED and pair.logic and not pair.expression:
            field, column = pair.target_column, pair.source_column
            message = f"Logic is only a note, so {column} reaches {field} as it is."
            yield Obstacle(source, target, Remedy.FIX_EXPRESSION, message, field, column, "", False)


def _unused_constants(
    constants: Iterable[Pair], drivers: Iterable[Supplier], branches: Iterable[Branch]
) -> Iterator[Obstacle]:
    used = {(table, pair.group) for d in drivers for table in d.targets for pair in d.pairs}
    used |= {(table, group) for b in branches for table in b.targets for group in (b.group, "")}
    used |= {(table, "") for table in ("cdm_source", "observation_period")}
    for pair in constants:
        field = pair.target_column
        if (pair.target_table, pair.group) not in used and not field.endswith("_type_concept_id"):
            message = f"No column makes such rows, so the constant for {field} is not used."
            about = field, "", pair.group
            yield Obstacle("", pair.target_table, Remedy.FIX_CONSTANT, message, *about, False)


def _buildable(branches: list[Branch], cdm: Cdm) -> list[Branch]:
    """Drop the branches with a required link to a table that no remaining branch builds."""
    required = {field.key for field in cdm.fields if field.required}
    while True:
        built = {(branch.target, branch.source) for branch in branches}
        there: dict[int, bool] = {}
        kept = []
        for branch in branches:
            links = [
                f.link for n, f in branch.feeds.items() if f.link and (branch.target, n) in required
            ]
            for link in (link for link in links if id(link) not in there):
                there[id(link)] = any((link.table, source) in built for source, _ in link.keys)
            owners = {(link.table, source) for _, link in branch.owners for source, _ in link.keys}
            if all(there[id(link)] for link in links) and (not owners or owners & built):
                kept.append(branch)
        if len(kept) == len(branches):
            return kept
        branches = kept


_Drawn = tuple[Flow, dict[str, FieldFeed], list[Obstacle]]


class _BranchMaker:
    def __init__(
        self, relations: Relations, cdm: Cdm, constants: Iterable[Pair], values: ValueMaps
    ) -> None:
        self._relations, self._cdm, self._values = relations, cdm, values
        self._roles = {table.name: fields_by_role(cdm, table.name) for table in cdm.tables}
        self._constants: dict[tuple[str, str], list[Pair]] = defaultdict(list)
        for pair in constants:
            self._constants[pair.target_table, pair.group].append(pair)

    def branches(self, driver: Supplier) -> Iterator[tuple[Branch, list[Obstacle]]]:
        """Yield a driver's branches with their obstacles: one per group, shared by event tables."""
        events: dict[Hashable, list[_Drawn]] = defaultdict(list)
        for target in driver.targets:
            seen: Counter[Hashable] = Counter()
            for flow in self._flows(driver, target):
                drawn = self._drawn(flow)
                names = CONCEPT, "event_source_concept_id", "event_source_value"
                terms = (drawn[1][name].term for name in names if name in drawn[1])
                code = next((t.key for t in terms if t.column and not t.constant), None)
                by_domain = any(pair.by_domain for pair in flow.fields)
                event = code or (flow.group, by_domain or target)
                seen[event] += 1
                events[event, seen[event]].append(drawn)
        for same in events.values():
            yield self._branch(driver, same), [each for *_, own in same for each in own]

    def _flows(self, driver: Supplier, target: str) -> list[Flow]:
        own = [pair for pair in driver.pairs if pair.target_table == target]
        fed = {pair.target_column for pair in own}
        lent = (pair for helper in driver.helpers for pair in helper.pairs)
        own += [
            pair
            for pair in lent
            if pair.target_table == target
            if pair.source_column or not pair.target_column or pair.target_column not in fed
        ]
        groups = dict.fromkeys(["", *(pair.group for pair in own)])
        constants = (pair for group in groups for pair in self._constants[target, group])
        return flows_between(driver.source, target, [*own, *constants])

    def _drawn(self, flow: Flow) -> _Drawn:
        found = []

        def report(remedy: Remedy, message: str, pair: Pair, blocks: bool) -> None:
            about = pair.target_column, pair.source_column, pair.group, blocks
            found.append(Obstacle(pair.source_table, flow.target, remedy, message, *about))

        return flow, drawn_feeds(flow, self._cdm, report), found

    def _branch(self, driver: Supplier, same: list[_Drawn]) -> Branch:
        filters = {flow.target: self._filters(flow, driver.source) for flow, *_ in same}
        same = sorted(same, key=lambda drawn: not filters[drawn[0].target])
        flows, roles = [flow for flow, *_ in same], list(self._roles[same[0][0].target])
        shared: dict[str, FieldFeed] = {}
        for name, feed in (item for _, feeds, _ in same for item in feeds.items()):
            if name not in shared or _rank(feed) > _rank(shared[name]):
                shared[name] = feed
        feeds = with_companions(shared, roles, self._relations, self._values)
        targets = tuple(flow.target for flow in flows)
        branch = Branch(driver.source, targets, flows[0].group, feeds, [], filters=filters)
        for flow, own, _ in same if same[1:] else ():
            for name, feed in with_companions(own, roles, self._relations, self._values).items():
                main = name in (CONCEPT, "event_source_concept_id", "event_id")
                other = feeds.setdefault(name, feed)
                there = flow.target in self._roles[flow.target][name]
                wins = (feed.rank, not feed.implied) >= (other.rank, not other.implied)
                if there and wins and not main and feed.term != other.term:
                    branch.variants[flow.target, name] = feed
        if any(pair.by_domain for flow in flows for pair in flow.fields) and any(filters.values()):
            branch.filters = {target: own for target, own in filters.items() if own}
        for join in driver.joins:
            stated = (t.expression for flow in flows for t in self._filters(flow, join.table))
            conditions = tuple(dict.fromkeys([*join.conditions, *stated]))
            branch.joins.append(replace(join, conditions=conditions))
        pairs = (pair for flow in flows for pair in (*flow.fields, *flow.rules))
        branch.pairs = tuple(dict.fromkeys(pairs))
        branch.present = self._present(branch, flows)
        return branch

    def _filters(self, flow: Flow, table: str) -> tuple[Term, ...]:
        """Return a flow's filters that apply to the rows of the source table `table`."""
        own = (
            p for p in flow.rules if p.filter.strip() and (p.source_table or flow.source) == table
        )
        return tuple({p.filter: Term(table, p.source_column, p.filter) for p in own}.values())

    def _present(self, branch: Branch, flows: Sequence[Flow]) -> tuple[Term, ...]:
        """Return the terms of which one must have a value: an empty `dx4` makes no diagnosis."""
        roles, feeds = self._roles[branch.target], branch.feeds
        facts = {
            name: feed.term.bare if feed.term.constant else feed.term
            for name, feed in feeds.items()
            if feed.term.column
            if not any(linked_table(f) or f.primary_key for f in roles[name].values())
        }
        grouped = {term_of(p).key for flow in flows for p in flow.fields if p.group}
        own = {name: term for name, term in facts.items() if term.key in grouped}
        if branch.target in DOMAINS:
            wide = CONCEPT not in feeds or feeds[CONCEPT].term.constant
            telling = facts if wide and result_column(feeds) else own
            if wide and CONCEPT in facts:
                telling = telling | {CONCEPT: facts[CONCEPT]}
            own = {n: t for n, t in telling.items() if n in (CONCEPT, *RESULTS)} or own
        if not own and (branch.target == "location" or self._relations.flat):
            own = facts
        return tuple(dict.fromkeys(own.values()))


def _rank(feed: FieldFeed) -> tuple[int, bool, bool]:
    return feed.rank, bool(feed.term.expression and feed.term.column), bool(feed.vocabularies)
