"""Finding each branch's source key, and the keys that its foreign keys are matched against."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from omopmap.etl.branches import (
    ANY_TABLE,
    Branch,
    FieldFeed,
    KeyLink,
    Term,
    fields_by_role,
    is_id,
    linked_table,
)
from omopmap.etl.obstacles import Obstacle, Remedy
from omopmap.etl.relations import Join, Relations, quoted
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.constants import constant_value
from omopmap.schema.dictionary import Column
from omopmap.schema.events import DOMAINS
from omopmap.schema.flows import SETTLED
from omopmap.schema.mapping import sql_text

_KEYED_BY_VALUE = ("person", "provider", "care_site")
"""The tables whose `_source_value` is the source's own key."""


class Linker:
    """Gives branches their `key`, and their foreign keys a `link`."""

    def __init__(self, relations: Relations, cdm: Cdm, branches: Sequence[Branch]) -> None:
        self._relations, self._branches = relations, branches
        self._roles = {t: fields_by_role(cdm, t) for t in {branch.target for branch in branches}}
        self._drivers: dict[str, dict[str, Branch]] = defaultdict(dict)
        self._by_source: dict[str, list[Branch]] = defaultdict(list)
        for branch in branches:
            self._drivers[branch.target].setdefault(branch.source, branch)
            self._by_source[branch.source].append(branch)
        self._found: dict[tuple[str, str, Term], KeyLink | None] = {}
        self._general: dict[tuple[str, str], KeyLink | None] = {}

    def link(self) -> Iterator[tuple[Branch, Obstacle]]:
        """Set each branch's `key` and its feeds' links, and yield the obstacles that are found."""
        for branch in self._branches:
            branch.key = self._key(branch)
            if branch.target == "person" and not branch.key:
                message = "Nothing tells people apart. Draw their key to person_id."
                yield branch, _obstacle(branch, Remedy.FEED_FIELD, message, "person_id", True)
        for branch in self._branches:
            self._add_implied_links(branch)
            for name, feed in list(branch.feeds.items()):
                field = next(iter(self._roles[branch.target][name].values()))
                if linked_table(field):
                    yield from self._link_field(branch, name, field, feed)
            for (table, name), feed in list(branch.variants.items()):
                if linked := linked_table(self._roles[branch.target][name][table]):
                    branch.variants[table, name] = self._linked(branch, linked, feed)
        for branch in self._branches:
            if branch.target == "location":
                self._find_owners(branch)

    def _find_owners(self, address: Branch) -> None:
        """Set the `owners` of an address: the people, or else the care sites, that link to it."""
        for target in ("person", "care_site"):
            for owner in self._drivers[target].values():
                feed = owner.feeds.get("location_id")
                if feed and feed.link and (feed.implied or owner.source == address.source):
                    link = KeyLink(target, ((owner.source, feed.term),))
                    keys = (key for source, key in feed.link.keys if source == address.source)
                    address.owners += tuple((key, link) for key in keys)
            beside = [b for b in self._by_source[address.source] if b.target == target]
            alike = len(beside) == 1 and all(join in address.joins for join in beside[0].joins)
            if alike and not self._relations.flat:
                # Of several rows with one key, the owner's filter may keep just one.
                own = *address.filters["location"], *beside[0].filters[target]
                address.filters["location"] = tuple(dict.fromkeys(own))
            if address.owners or beside:
                return

    def _link_field(
        self, branch: Branch, name: str, field: Field, feed: FieldFeed
    ) -> Iterator[tuple[Branch, Obstacle]]:
        table = linked_table(field)
        if table == ANY_TABLE:
            table = self._event_table(branch, feed.term) if field.required else ""
        branch.feeds[name] = feed = self._linked(branch, table, feed)
        if feed.link and name == "cost_event_id" and "cost_domain_id" in self._roles[field.table]:
            domain = DOMAINS.get(table) or table.partition("_")[0].title()
            branch.feeds.setdefault("cost_domain_id", FieldFeed(Term("", "", sql_text(domain))))
        if not feed.link:
            del branch.feeds[name]
        if not feed.link and (field.required or not feed.implied):
            what, blocks = feed.term.column or feed.term.expression, field.required
            if rivals := self._rival_keys(table, feed.term):
                key, namesake = (f"{term.table}.{term.column}" for term in rivals)
                message = (
                    f"{what} could refer to {key}, the key, or to {namesake}, so it cannot fill "
                    f"{field.name}. Say in the dictionary which column it refers to."
                )
                blocks |= feed.rank >= SETTLED
            elif not table:
                message = f"{what} is not known as the key of one table, so it cannot fill {name}."
            elif not self._drivers[table]:
                message = f"Nothing makes rows of {table}, so {what} cannot fill {field.name}."
            else:
                message = (
                    f"{what} matches no known key of {', '.join(list(self._drivers[table])[:3])}, "
                    f"so it cannot fill {field.name}. Draw that table's key to {table}_id."
                )
            obstacle = _obstacle(branch, Remedy.NAME_KEY, message, field.name, blocks)
            yield branch, replace(obstacle, column=feed.term.column)

    def _key(self, branch: Branch) -> tuple[Term, ...]:
        roles, target = self._roles[branch.target], branch.target
        own = next((n for n, at in roles.items() if target in at and is_id(at[target])), "")
        if own in branch.feeds:
            return (branch.feeds.pop(own).term,)
        if target in _KEYED_BY_VALUE and self._is_incidental(branch):
            others = (b.feeds.get(own) for b in self._by_source[branch.source] if b is not branch)
            used = {feed.term for feed in others if feed}
            return (used.pop(),) if len(used) == 1 else self._source_value(branch)
        if self._relations.flat:
            record = (_term(self._relations.dictionary.columns[0]),)
            return record if target in ("person", "location") else ()
        referred = self._relations.referred[branch.source]
        declared = self._relations.primary_key(branch.source) or referred[: len(referred) == 1]
        return tuple(map(_term, declared)) or self._source_value(branch)

    def _is_incidental(self, branch: Branch) -> bool:
        """Whether the source table only mentions the target, as a visit mentions its patient.

        Its primary key then identifies something else, and cannot be the target's key.
        """
        beside = [b for b in self._by_source[branch.source] if b.target != branch.target]
        if branch.target != "person":
            return any(b.target not in (branch.target, "location", "care_site") for b in beside)
        key = tuple(map(_term, self._relations.primary_key(branch.source)))
        used = {(b.feeds["person_id"].term,) for b in beside if "person_id" in b.feeds}
        named = not key or self._source_value(branch) in used
        visits = any(b.target == "visit_occurrence" for b in beside)
        return bool(used) and key not in used and (named or visits)

    def _source_value(self, branch: Branch) -> tuple[Term, ...]:
        feed = branch.feeds.get(f"{branch.target}_source_value")
        return (
            (feed.term,) if feed and branch.target in _KEYED_BY_VALUE and feed.term.column else ()
        )

    def _add_implied_links(self, branch: Branch) -> None:
        """Add the links that need no pair, because both rows come from the same source row."""
        wanted = ["location"] if branch.target in ("person", "care_site") else ["person"]
        wanted += ["visit_occurrence"] * (branch.target == "visit_detail")
        for table in wanted:
            name, drivers = f"{table}_id", self._drivers[table]
            if name in branch.feeds or name not in self._roles[branch.target]:
                continue
            flat = self._relations.flat
            other = next(iter(drivers.values()), None) if flat else drivers.get(branch.source)
            holder = branch if table == "location" else other
            if not holder or len(holder.key) != 1:
                continue
            if not (own := self._in_driver(holder, holder.key[0])):
                continue
            if other and table == "location" and not flat:
                own = _with_address(own, other)
            if link := KeyLink(table, ((other.source, own),)) if other else self._addresses(own):
                branch.feeds[name] = FieldFeed(own, implied=True, link=link)

    def _in_driver(self, branch: Branch, term: Term) -> Term | None:
        """The term, or the driving table's column that a join makes equal to it."""
        if term.table == branch.source or self._relations.flat:
            return term
        equal = (other for join in branch.joins for own, other in join.on if _term(own) == term)
        return next((_term(other) for other in equal if other.table == branch.source), None)

    def _addresses(self, key: Term) -> KeyLink | None:
        """Link to the `location` drivers that have a column with the same keys as `key`."""
        own = self._column(key)
        keys = own and self._location_columns[self._relations.ancestry(own)[-1]]
        return KeyLink("location", tuple(keys)) if keys else None

    @cached_property
    def _location_columns(self) -> dict[Column, list[tuple[str, Term]]]:
        """The columns of the `location` drivers, by the column whose keys they hold."""
        found = defaultdict(list)
        for source in self._drivers["location"]:
            for column in self._relations.table(source).columns:
                found[self._relations.ancestry(column)[-1]].append((source, _term(column)))
        return found

    def _event_table(self, branch: Branch, term: Term) -> str:
        """The CDM table whose rows a column such as a cost's event id refers to."""
        column = self._column(term)
        sources = {each.table for each in self._relations.ancestry(column)} if column else set()
        tables = {
            other.target
            for source in sources
            for other in self._by_source[source]
            if other.target not in (branch.target, "location", "death", "observation_period")
            if len(other.key) == 1 and (own := self._column(other.key[0])) and column
            if self._same_keys(own, column)
        }
        if (domain := branch.feeds.get("cost_domain_id")) and domain.term.constant:
            start = constant_value(domain.term.expression).lower()
            return next((t for t in sorted(tables, reverse=True) if t.startswith(start)), "")
        return tables.pop() if len(tables) == 1 else ""

    def _linked(self, branch: Branch, table: str, feed: FieldFeed) -> FieldFeed:
        if feed.link or not self._drivers[table]:
            return feed
        at = branch.source, table, feed.term
        if at not in self._found:
            self._found[at] = self._match(*at)
        if self._found[at]:
            return replace(feed, link=self._found[at])
        return self._through_parent(branch, table, feed)

    def _match(self, source: str, table: str, term: Term) -> KeyLink | None:
        drivers, column = self._drivers[table], self._column(term)
        parents = self._relations.ancestry(column)[1:] if column else []
        own = drivers.get(source)
        if own and (term in own.key or (table == "location" and not parents)):
            keys = [(source, term)]
        elif column and parents:
            keys = list(self._declared_keys(column, drivers))
            if not keys and self._holds_keys(parents[-1], table):
                return self._match("", table, _term(parents[-1]))
        elif self._rival_keys(table, term):
            return None
        else:
            # With no declared foreign key, the link depends only on the column's name, so cache it.
            at = table, term.column.casefold()
            if at not in self._general:
                keys = [(s, key) for s, b in drivers.items() if (key := self._likely_key(b, term))]
                self._general[at] = KeyLink(table, tuple(keys)) if keys else None
            return self._general[at]
        if table == "person" and keys and not self.people_apart:
            keys += [
                (s, b.key[0])
                for s, b in drivers.items()
                if keys[0][1] in drivers[keys[0][0]].key and len(b.key) == 1
            ]
        return KeyLink(table, tuple(dict.fromkeys(keys))) if keys else None

    def _holds_keys(self, root: Column, table: str) -> bool:
        """Whether the mapping shows that `root`, a column with no parent, has keys of `table`."""
        if self._relations.parent(root):
            return False
        feeds = (branch.feeds.get(f"{table}_id") for branch in self._by_source[root.table])
        keys = (term for driver in self._drivers[table].values() for term in driver.key)
        named = root.name.lower() != "id" and any(k.key[1] == root.key[1] for k in keys)
        return named or any(feed and feed.term == _term(root) for feed in feeds)

    @property
    def people_apart(self) -> bool:
        """Whether several person tables have separate keys, so that one key may mean two people."""
        columns = (self._column(b.key[0]) for b in self._drivers["person"].values() if b.key)
        roots = {self._relations.ancestry(column)[-1] for column in columns if column}
        return sum(root in self._relations.referred[root.table] for root in roots) > 1

    def _declared_keys(
        self, column: Column, drivers: dict[str, Branch]
    ) -> Iterator[tuple[str, Term]]:
        """Yield the drivers' columns that hold the same keys as the foreign key `column`."""
        ancestry = self._relations.ancestry(column)
        if nearest := next((each for each in ancestry[1:] if each.table in drivers), None):
            yield nearest.table, _term(nearest)
            return
        for source, driver in drivers.items():
            joined = (
                own
                for join in driver.joins
                if self._relations.one_to_one(join)
                for own, _ in join.on
            )
            for own in (*filter(None, map(self._column, driver.key)), *joined):
                if self._same_keys(own, column):
                    yield source, _term(own)
                    break

    def _likely_key(self, driver: Branch, term: Term) -> Term | None:
        """The driver's column that an undeclared foreign key refers to."""
        namesake = self._relations.find(driver.source, term.column)
        # Any table may have its own `id`, so sharing that name is no evidence.
        if namesake and namesake.name.lower() != "id":
            declared = self._relations.primary_key(driver.source) == (namesake,)
            if len(driver.key) != 1 or declared or self._source_value(driver) == (_term(namesake),):
                return _term(namesake)
        if len(driver.key) == 1:
            return driver.key[0]
        named = self._relations.likely_parents(term.table or driver.source, term.column)
        return next((_term(key) for key in named if key.table == driver.source), None)

    def _rival_keys(self, table: str, term: Term) -> tuple[Term, Term] | None:
        """A driver's key and another of its columns, if an undeclared link could mean either."""
        column = self._column(term)
        if not column or self._relations.parent(column) or column.name.lower() == "id":
            return None
        for source, driver in self._drivers[table].items():
            namesake = self._relations.find(source, column.name)
            if namesake and namesake != column and (key := self._likely_key(driver, term)):
                own = self._column(key)
                if key.key[1] != namesake.key[1] and not (own and self._same_keys(own, namesake)):
                    return key, _term(namesake)
        return None

    def _through_parent(self, branch: Branch, table: str, feed: FieldFeed) -> FieldFeed:
        """Link indirectly by declared keys, as from an event through its visit to a person."""
        column = self._column(feed.term)
        if not column or not (parent := self._relations.parent(column)):
            return feed
        paths = self._relations.paths(parent.table)
        ways = [way for source in self._drivers[table] for way in paths.get(source, ())]
        if len(ways) != 1 or len(ways[0][-1].on) != 1:
            return feed
        joins = [Join(parent.table, ((parent, column),)), *ways[0][:-1]]
        known = {join.table: join.on for join in branch.joins} | {branch.source: ()}
        if any(known.get(join.table, join.on) != join.on for join in joins):
            return feed
        branch.joins = [*branch.joins, *(join for join in joins if join.table not in known)]
        key, holder = ways[0][-1].on[0]
        return replace(feed, term=_term(holder), link=KeyLink(table, ((key.table, _term(key)),)))

    def _column(self, term: Term) -> Column | None:
        return None if term.expression else self._relations.find(term.table, term.column)

    def _same_keys(self, one: Column, other: Column) -> bool:
        return self._relations.ancestry(one)[-1] == self._relations.ancestry(other)[-1]


def _term(column: Column) -> Term:
    return Term(column.table, column.name)


def _with_address(key: Term, address: Branch) -> Term:
    """A key and the address beside it, since rows that repeat a key may differ in address."""
    terms = (feed.term for feed in address.feeds.values())
    columns = dict.fromkeys(t.column for t in terms if t.column and t.table == address.source)
    parts = [f"({key.expression or quoted(key.column)}\n)"]
    parts += [f"COALESCE({quoted(name)}, '')" for name in columns]
    return Term(key.table, "", " || '|' || ".join(parts))


def _obstacle(branch: Branch, remedy: Remedy, message: str, field: str, blocks: bool) -> Obstacle:
    return Obstacle(branch.source, branch.target, remedy, message, field, blocks=blocks)
