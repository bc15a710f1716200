"""Choosing the drivers of each CDM table: the source tables whose rows make its rows.

The other source tables that feed it are helpers, which are joined to a driver to complete its rows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from omopmap.etl.branches import CONCEPT, RESULTS, is_concept, linked_table, role
from omopmap.etl.joins import OWN_ROWS, join_lines, parse_joins
from omopmap.etl.obstacles import Obstacle, Remedy
from omopmap.etl.relations import Join, Relations, RuleError
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Pair

_CODES = {CONCEPT, "event_source_value", "event_source_concept_id"}
_IDENTIFYING_ROLES = {
    "provider": {"provider_id", "provider_name", "provider_source_value", "npi"},
    "care_site": {"care_site_id", "care_site_name", "care_site_source_value"},
    "location": {"location_id", "address_1", "zip", "location_source_value"},
} | {table: {*_CODES, *RESULTS} for table in DOMAINS}
"""For each CDM table, the roles that identify what a row is about, such as a code or a name."""


@dataclass(eq=False)
class Supplier:
    """A source table's pairs for one CDM table, or for the event tables that share its codes."""

    source: str
    targets: tuple[str, ...]
    pairs: list[Pair]
    fields: dict[str, Field]
    """The fields that it feeds, by role."""
    joins: list[Join] = field(default_factory=list)
    helpers: list["Supplier"] = field(default_factory=list)
    """The suppliers that are joined to it, to complete its rows."""

    @property
    def lines(self) -> list[str]:
        return [line for pair in self.pairs for line in join_lines(pair.join)]

    @cached_property
    def roles(self) -> set[str]:
        """The roles that it feeds, with the dates and the year that its timestamps give."""
        dates = {name.removesuffix("time") for name in self.fields}
        return {*self.fields, *dates, *["year_of_birth"] * ("birth_datetime" in self.fields)}

    @property
    def identifies_row(self) -> bool:
        about = _IDENTIFYING_ROLES.get(self.targets[0])
        return not about or not about.isdisjoint(self.fields)

    def obstacle(self, remedy: Remedy, message: str) -> Obstacle:
        return Obstacle(self.source, self.targets[0], remedy, message)


def needed(fields: Iterable[Field]) -> list[Field]:
    """Select the required fields that the mapping must feed, since no convention fills them."""
    return [
        each
        for each in fields
        if each.required and not each.primary_key and not is_concept(each.name)
        if not each.name.endswith("_end_date") and each.name != "cost_domain_id"
    ]


class Drivers:
    """Works out `drivers` from the joins that are stated, and from declared keys."""

    def __init__(self, relations: Relations, cdm: Cdm, pairs: Sequence[Pair]) -> None:
        self._relations = relations
        self.obstacles: list[Obstacle] = []
        self.proposals: dict[tuple[str, str], str] = {}
        self._suppliers = list(_suppliers(pairs, cdm))
        self._at = {(s.source, target): s for s in self._suppliers for target in s.targets}
        constants = {pair.target for pair in pairs if not pair.source_table}
        self._needs = {
            table.name: {role(f) for f in needed(table.fields) if f.key not in constants}
            for table in cdm.tables
        }
        self._used_as_helpers: set[Supplier] = set()
        self._unclear: set[Supplier] = set()
        self._asked: set[tuple[Supplier, str]] = set()
        self.drivers = self._choose()

    def _choose(self) -> list[Supplier]:
        ranked = sorted(self._suppliers, key=self._rank, reverse=True)
        chosen = []
        # Apply stated joins first, so that a table which one of them names is not made a driver.
        for supplier in sorted((s for s in ranked if s.lines), key=self._reach, reverse=True):
            if supplier not in self._used_as_helpers and self._join_stated(supplier):
                chosen.append(supplier)
        for supplier in chosen:
            self._join_declared(supplier)
        rest: list[Supplier] = []
        for supplier in (s for s in ranked if not s.lines and s.fields):
            if supplier not in self._used_as_helpers:
                self._join_declared(supplier)
                (chosen if self._complete(supplier, *supplier.helpers) else rest).append(supplier)
        chosen += [supplier for supplier in rest if supplier not in self._used_as_helpers]
        self._propose_joins(
            [supplier for supplier in chosen if supplier.fields or supplier.helpers]
        )
        kept = set(chosen) - self._unclear
        self.obstacles += [each for s in chosen if s in kept for each in self._unjoined(s)]
        return [s for s in self._suppliers if s in kept and (s.fields or s.helpers)]

    def _unjoined(self, driver: Supplier) -> Iterator[Obstacle]:
        """Report a table that has fields the driver lacks, but that no known key leads to."""
        missing = self._missing(driver, *driver.helpers)
        if not missing or not driver.identifies_row or self._relations.flat:
            return
        wanted = product(driver.targets, sorted(missing))
        others = (other.source for each in wanted for other in self._incomplete[each])
        if table := next((t for t in others if (driver, t) not in self._asked), None):
            message = (
                f"{table} feeds required fields that {driver.source} lacks, but no key leads to "
                f"it. State the join, as {table}.COLUMN = {driver.source}.COLUMN."
            )
            yield driver.obstacle(Remedy.FIX_JOIN, message)

    @cached_property
    def _incomplete(self) -> dict[tuple[str, str], list[Supplier]]:
        """By CDM table and role, the suppliers that feed it but cannot make rows by themselves."""
        found = defaultdict(list)
        for supplier in self._suppliers:
            if not self._complete(supplier):
                for each in product(supplier.targets, supplier.roles):
                    found[each].append(supplier)
        return found

    def _rank(self, supplier: Supplier) -> tuple[bool, bool, int, int]:
        own = set(self._needs[supplier.targets[0]]) - self._missing(supplier)
        reach = len(self._relations.paths(supplier.source))
        return self._complete(supplier), supplier.identifies_row, len(own), reach

    def _reach(self, supplier: Supplier) -> int:
        """Count its joined tables that state joins too, so that the head of a chain goes first."""
        named = (other for other in self._stated_neighbours(supplier) if other.lines)
        return sum(1 for _ in named)

    def _stated_neighbours(self, supplier: Supplier) -> Iterator[Supplier]:
        try:
            joins = parse_joins(supplier.lines, self._relations, supplier.source)
        except RuleError:
            return
        for join in joins:
            yield from self._beside(supplier, join.table)

    def _beside(self, supplier: Supplier, table: str) -> list[Supplier]:
        """The suppliers from `table` to the same targets."""
        found = (self._at.get((table, target)) for target in supplier.targets)
        return list(dict.fromkeys(filter(None, found)))

    def _missing(self, *suppliers: Supplier) -> set[str]:
        source, target = suppliers[0].source, suppliers[0].targets[0]
        fed = {name for supplier in suppliers for name in supplier.roles}
        fed |= {"visit_occurrence_id"} if (source, "visit_occurrence") in self._at else set()
        if self._relations.flat or (source, "person") in self._at:
            fed.add("person_id")
        return self._needs[target] - fed

    def _complete(self, *suppliers: Supplier) -> bool:
        own = suppliers[0]
        resident = any((own.source, table) in self._at for table in ("person", "care_site"))
        identified = any(supplier.identifies_row for supplier in suppliers)
        return not self._missing(*suppliers) and (
            identified or (own.targets[0] == "location" and resident)
        )

    def _join_stated(self, supplier: Supplier) -> bool:
        lines, seen = supplier.lines, {supplier}
        try:
            while True:
                supplier.joins = parse_joins(lines, self._relations, supplier.source)
                beside = (s for join in supplier.joins for s in self._beside(supplier, join.table))
                if not (new := [s for s in beside if s not in seen and OWN_ROWS not in s.lines]):
                    break
                seen.update(new)
                supplier.helpers += new
                lines += [line for helper in new for line in helper.lines]
        except RuleError as error:
            self.obstacles.append(supplier.obstacle(Remedy.FIX_JOIN, f"The join is wrong. {error}"))
            return False
        self._used_as_helpers.update(supplier.helpers)
        return True

    def _routes(self, supplier: Supplier) -> Iterator[tuple[Supplier, list[tuple[Join, ...]]]]:
        """Yield each supplier to the same targets that declared keys reach, with the join paths."""
        paths = self._relations.paths(supplier.source)
        if self._relations.flat:
            others = (table.name for table in self._relations.dictionary.tables)
            paths = {name: [(Join(name, ()),)] for name in others if name != supplier.source}
        for table, ways in paths.items():
            yield from ((other, list(ways)) for other in self._beside(supplier, table))

    def _join_declared(self, supplier: Supplier) -> None:
        """Join as helpers the suppliers that one path of keys reaches, and that only add fields."""
        for other, (path, *others) in self._routes(supplier):
            joined = {join.table: join for join in supplier.joins}
            if others or other.lines or other in supplier.helpers or self._complete(other):
                continue
            if any(joined.get(join.table, join) != join for join in path):
                continue
            own = [supplier, *supplier.helpers]
            if not any(_overlap(other, each) for each in own) and not self._apart(other, own):
                supplier.joins += [join for join in path if join.table not in joined]
                supplier.helpers.append(other)
        if supplier.lines or not self._missing(supplier, *supplier.helpers):
            self._used_as_helpers.update(supplier.helpers)

    def _apart(self, other: Supplier, own: Sequence[Supplier]) -> bool:
        """Whether both are REDCap forms with events of their own, so neither helps the other."""
        events = other.targets[0] in DOMAINS and self._relations.flat
        return events and other.identifies_row and any(each.identifies_row for each in own)

    def _propose_joins(self, chosen: list[Supplier]) -> None:
        """Propose a join for each table that could be either a helper or a driver."""
        drivers = set(chosen)
        for supplier in chosen if not self._relations.flat else ():
            routes = list(self._routes(supplier))
            for join in self._relations.likely_joins(supplier.source):
                routes += [(other, [(join,)]) for other in self._beside(supplier, join.table)]
            for other, (path, *_) in routes:
                if other in drivers and (unclear := self._undecided(supplier, other, path)):
                    self._propose(supplier, other, path, unclear)
                elif other in self._used_as_helpers and self._could_help(other, supplier):
                    self._propose(supplier, other, path, [])

    def _could_help(self, other: Supplier, driver: Supplier) -> bool:
        """Whether another driver's helper also has fields that `driver` lacks."""
        joined = other.source in (join.table for join in driver.joins)
        adds = other.fields.keys() - driver.fields.keys()
        return bool(adds) and not joined and not _overlap(other, driver)

    def _undecided(self, one: Supplier, other: Supplier, path: Sequence[Join]) -> list[Supplier]:
        """Return which of two drivers cannot be built until a steward says if they are joined."""
        if one in self._unclear and other in self._unclear:
            return []
        partial = [s for s in (one, other) if not s.lines and not self._complete(s, *s.helpers)]
        if partial == [one] and one.targets[0] in DOMAINS and not _CODES.isdisjoint(one.fields):
            return []  # It has its own events, so its missing field is reported separately.
        twins = len(path) == 1 and self._relations.one_to_one(path[0])
        if not partial and twins and not (one.lines or other.lines):
            return [one, other]
        return partial

    def _propose(
        self, driver: Supplier, other: Supplier, path: Sequence[Join], unclear: list[Supplier]
    ) -> None:
        self._unclear.update(unclear)
        if unclear == [driver] and len(path) == 1:
            # The table that can make the rows by itself drives, whichever way the key points.
            driver, other, path = other, driver, [path[0].reversed]
        if (driver, other.source) in self._asked:
            return
        self._asked.add((driver, other.source))
        at = driver.source, driver.targets[0]
        lines = [*driver.lines, *join_lines(self.proposals.get(at, "")), *map(str, path)]
        self.proposals[at] = "\n".join(dict.fromkeys(lines))
        message = f"{other.source} also feeds {_shared(driver, other)}. Confirm the join "
        message += " and ".join(map(str, path))
        if unclear:
            message += f", or give {unclear[-1].source} the join `none` if it makes its own rows."
        else:
            message += " if it should complete these rows too."
        obstacle = driver.obstacle(Remedy.CONFIRM_JOIN, message)
        self.obstacles.append(replace(obstacle, blocks=bool(unclear)))


def _shared(one: Supplier, other: Supplier) -> str:
    return next(target for target in one.targets if target in other.targets)


def _overlap(one: Supplier, other: Supplier) -> bool:
    """Whether both map a column to the same field, other than a key."""
    drawn = [
        {(pair.group, pair.target) for pair in supplier.pairs if pair.source_column}
        for supplier in (one, other)
    ]
    keys = {f.name for f in one.fields.values() if f.primary_key or linked_table(f)}
    return any(name and name not in keys for _, (_, name) in drawn[0] & drawn[1])


def _suppliers(pairs: Sequence[Pair], cdm: Cdm) -> Iterator[Supplier]:
    rows: dict[str, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        if pair.source_table:
            rows[pair.source_table][pair.target_table].append(pair)
    for source, by_target in rows.items():
        for targets in _sharing_codes(by_target, cdm):
            own = [pair for target in targets for pair in by_target[target]]
            fed = [cdm.fields[cdm.index[pair.target]] for pair in own if pair.target_column]
            drawn = any(pair.source_column for pair in own)
            yield Supplier(source, targets, own, {role(f): f for f in fed if drawn})


def _sharing_codes(by_target: dict[str, list[Pair]], cdm: Cdm) -> list[tuple[str, ...]]:
    """Group the targets: event tables that share a code column or "by domain" are one event."""
    sets: list[tuple[tuple[str, ...], set[str]]] = []
    for target in (table.name for table in cdm.tables if table.name in by_target):
        codes = {
            "" if pair.by_domain else pair.source_column
            for pair in by_target[target]
            if pair.source_column and target in DOMAINS
            if pair.by_domain or role(cdm.fields[cdm.index[pair.target]]) in _CODES
        }
        met = [each for each in sets if each[1] & codes]
        names = (*(name for own, _ in met for name in own), target)
        sets = [each for each in sets if each not in met]
        sets.append((names, codes.union(*(own for _, own in met))))
    return [names for names, _ in sets]
