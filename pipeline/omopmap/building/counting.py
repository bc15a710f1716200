"""Counting a build's rows, step by step. Only counts and common codes leave the database."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from omopmap.building.engine import BuildEngine
from omopmap.building.result import FEWEST_PEOPLE, CodeCount, FieldCount, RowCount, UnmappedCode
from omopmap.etl.branches import Branch, role
from omopmap.etl.numbering import ONE_A_KEY, Numbering
from omopmap.etl.relations import quoted
from omopmap.etl.steps import WORK, RowFlag, StagedRows
from omopmap.etl.trees import column, relation, select, sql

_MOST_CODES = 20_000
"""How many of a look-up's unmapped codes are kept, the commonest first."""


@dataclass
class _BranchCount:
    branch: Branch
    read: int
    filtered: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    written: Counter[str] = field(default_factory=Counter)
    loaded: int = 0


class Accountant:
    """Adds up the counts of a build, step by step."""

    def __init__(self, engine: BuildEngine) -> None:
        self._engine = engine
        self.sources: dict[str, tuple[int, Mapping[str, int]]] = {}
        """For each source table's step: the rows read, and the unreadable lines by reason."""
        self._branches: dict[int, _BranchCount] = {}
        self._unnumbered: dict[str, list[StagedRows]] = defaultdict(list)
        self._lost: dict[str, Counter[tuple[str, str, str, str]]] = defaultdict(Counter)
        self._coded: dict[str, Counter[tuple[str, str, str, str]]] = defaultdict(Counter)
        self._unmapped: dict[tuple[str, str, str, str], dict[str, UnmappedCode]] = defaultdict(dict)

    def count_staged(self, staged: StagedRows) -> None:
        """Count the loaded, filtered and rejected rows of a staging step that has just run."""
        rows, unreadable = self.sources[staged.source.name]
        for number, branch in staged.branches.items():
            read = rows + sum(unreadable.values())
            self._branches[number] = _BranchCount(branch, read, rejected=Counter(unreadable))
        routed = "etl_table" in staged.columns
        keys = ", ".join(["etl_branch", "etl_reason", *["etl_table", "etl_part"] * routed])
        table = self._engine.locate(WORK, staged.name)
        query = f"SELECT COUNT(*), {keys} FROM {table} GROUP BY {keys} ORDER BY 2, 3"
        seen: Counter[int] = Counter()
        for count, number, reason, *rest in self._engine.execute(query):
            to, part = rest if routed else (0, 1)
            own = self._branches[number]
            if not reason:
                own.written[staged.tables[to]] += count
            # A code with several concepts makes several rows. Count the source row only once.
            if part == 1:
                seen[number] += count
                self._count_fate(own, staged, reason, count)
        for number, branch in staged.branches.items():
            if branch.present and rows > seen[number]:
                self._branches[number].filtered["has no value"] = rows - seen[number]
        if staged.tables[0] in ONE_A_KEY:
            self._unnumbered[staged.tables[0]].append(staged)
        else:
            loaded = "etl_reason IS NULL" + " AND etl_part = 1" * routed
            self._count_fields(staged, f"{table} WHERE {loaded}")

    def _count_fields(self, staged: StagedRows, loaded: str) -> None:
        """Count codes and lost values. `loaded` is a table and a WHERE for the rows that count."""
        flags = [name for name in staged.columns if name.startswith("etl_flags_")]
        routed = "etl_table" in staged.columns
        keys = ", ".join(["etl_branch", *["etl_table"] * routed, *flags])
        query = f"SELECT COUNT(*), {keys} FROM {loaded} GROUP BY {keys}"
        for count, number, *rest in self._engine.execute(query):
            to, *bits = rest if routed else (0, *rest)
            for flag in staged.raised(bits):
                self._count_flag(staged.branches[number], flag, staged.tables[to], count)
        for flag in (flag for flag in staged.flags if flag.kind == "code"):
            self._list_unmapped(staged, flag, loaded)

    def _count_fate(self, own: _BranchCount, staged: StagedRows, reason: int, count: int) -> None:
        if reason:
            text, filtered = staged.reasons[reason - 1]
            (own.filtered if filtered else own.rejected)[text] += count
        else:
            own.loaded += count

    def _count_flag(self, branch: Branch, flag: RowFlag, table: str, count: int) -> None:
        if table not in flag.fields:
            return
        if flag.kind in ("code", "mapped"):
            self._coded[flag.kind][_lookup(branch, flag)] += count
        else:
            self._lost[flag.kind][branch.source, table, flag.fields[table], flag.reason] += count

    def _list_unmapped(self, staged: StagedRows, flag: RowFlag, loaded: str) -> None:
        person = "etl_key" if staged.tables[0] == "person" else "person_id"
        groups = defaultdict(list)
        for number, branch in staged.branches.items():
            if (at := _lookup(branch, flag)) and self._coded["code"][at] > self._coded["mapped"][
                at
            ]:
                groups[at].append(str(number))
        code = quoted(f"etl_unmapped_{flag.role}")
        for at, numbers in groups.items() if person in staged.columns else ():
            found = self._engine.execute(
                f"SELECT {code}, COUNT(*), COUNT(DISTINCT {person}) "
                f"FROM {loaded} AND {code} IS NOT NULL "
                f"AND etl_branch IN ({', '.join(numbers)}) GROUP BY 1 "
                f"HAVING COUNT(DISTINCT {person}) >= {FEWEST_PEOPLE} "
                f"ORDER BY 2 DESC, 1 LIMIT {_MOST_CODES}"
            )
            self._unmapped[at] |= {row[0]: UnmappedCode(*row) for row in found}

    def count_repeats(self, numbering: Numbering) -> None:
        """Recount as filtered or rejected the rows of a numbered table that repeat a key."""
        name = numbering.table.name
        if name not in ONE_A_KEY:
            return
        table = self._engine.locate(WORK, numbering.name)
        for staged in self._unnumbered.pop(name):
            kept = f"etl_repeat = 0 AND etl_branch IN ({', '.join(map(str, staged.branches))})"
            self._count_fields(staged, f"{table} WHERE {kept}")
        query = f"SELECT etl_branch, COUNT(*) FROM {table} WHERE etl_repeat > 0 GROUP BY 1"
        for number, count in self._engine.execute(query):
            own = self._branches[number]
            own.loaded -= count
            own.written[name] -= count
            if name in ("location", "provider", "care_site"):
                own.filtered[f"repeats another row's {name.replace('_', ' ')}"] += count
            else:
                own.rejected[f"repeats another row's {'person' if name == 'death' else 'key'}"] += (
                    count
                )

    def count_late_links(self, numbering: Numbering) -> None:
        """Count a table's deferred links that found no row. Call it once their tables are built."""
        for each, join, found in numbering.late_links():
            key = column(f"etl_late_{role(each)}", "r")
            lost = sql("NOT :key IS NULL AND :id IS NULL", key=key, id=found)
            if each.table in ONE_A_KEY:
                lost = sql(":lost AND r.etl_repeat = 0", lost=lost)
            values = {"etl_branch": column("etl_branch", "r"), "n": sql("COUNT(*)")}
            values["several"] = sql("COUNT(:a)", a=column("source_key", join.this.alias))
            query = select(values, relation(WORK, numbering.name, "r"), [join], lost).group_by("1")
            for number, count, several in self._engine.execute(self._engine.sql(query)):
                branch = self._branches[number].branch
                # A person with no address has lost no link.
                feed = branch.feeds.get(role(each))
                absent = 0 if feed and feed.implied else count - several
                about = branch.source, each.table, each.name
                self._lost["link"] += Counter(
                    {(*about, "is not found"): absent, (*about, "matches several rows"): several}
                )

    def rows(self) -> Iterator[RowCount]:
        """Yield each branch's counts of rows read, loaded, filtered and rejected."""
        for _, own in sorted(self._branches.items()):
            about = own.branch.source, own.branch.target, own.branch.group, own.read, own.loaded
            yield RowCount(*about, dict(own.filtered), dict(own.rejected), dict(+own.written))

    def lost(self, kind: str) -> Iterator[FieldCount]:
        """Yield the counts by field of one `kind` of loss: "link" or "value"."""
        return (FieldCount(*about, count) for about, count in sorted(self._lost[kind].items()))

    def codes(self) -> Iterator[CodeCount]:
        """Yield each look-up's counts of codes and mapped codes, with common unmapped ones."""
        for at, count in sorted((+self._coded["code"]).items()):
            common = sorted(self._unmapped[at].values(), key=lambda code: (-code.rows, code.code))
            yield CodeCount(*at, count, self._coded["mapped"][at], tuple(common))


def _lookup(branch: Branch, flag: RowFlag) -> tuple[str, str, str, str]:
    """The source table, column, CDM table and field of a look-up."""
    feed = branch.feeds.get(flag.role)
    table = branch.target if branch.target in flag.fields else next(iter(flag.fields))
    source = (feed.term.table or branch.source, feed.term.column) if feed else (branch.source, "")
    return *source, table, flag.fields[table]
