"""The one compiler: from a plan to the steps that `build`, `sql` and `dbt` all run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from omopmap.etl.branches import CONCEPT, RESULTS, Branch, KeyLink, Term, is_id
from omopmap.etl.derived import ERAS, PERIOD, cdm_source, era_rows, period_rows
from omopmap.etl.lookups import Lookups
from omopmap.etl.numbering import ONE_A_KEY, Numbering
from omopmap.etl.planning import Plan
from omopmap.etl.reading import Checkboxes, SourceTables
from omopmap.etl.rows import Compilation, RowCompiler, within_person
from omopmap.etl.steps import Names, SourceTable, SqlStep, StagedRows
from omopmap.etl.trees import Tree, literal
from omopmap.schema.events import DOMAINS

_FIRST = ("care_site", "provider", "person", "location", "visit_occurrence", "visit_detail")
_LAST = ("cost", "fact_relationship", "episode_event")


@dataclass(frozen=True)
class CompiledEtl:
    """A whole ETL."""

    sources: Sequence[SourceTable]
    """The source tables, which must be loaded before a step reads them."""
    steps: Sequence[SqlStep]
    """The steps, in the order in which they run."""
    staged: Mapping[str, StagedRows]
    numberings: Mapping[str, Numbering]
    """`staged` and `numberings` are keyed by the name of their step."""
    vocabulary_ids: Sequence[str]


def compile_plan(plan: Plan, name: str, checkboxes: Checkboxes | None = None) -> CompiledEtl:
    """The steps that build all of `plan` that can be built. `name` is the source's."""
    return _Compiler(plan, checkboxes or {}).compile(name)


class _Compiler:
    def __init__(self, plan: Plan, checkboxes: Checkboxes) -> None:
        self._plan = plan
        self._tables = {table.name: table for table in plan.cdm.tables}
        split = (own for branch in plan.branches for own in _by_choice(branch, checkboxes))
        self._branches = dict(enumerate(split, 1))
        middle = [name for name in self._tables if name not in (*_FIRST, *_LAST)]
        order = {name: turn for turn, name in enumerate((*_FIRST, *middle, *_LAST))}
        # Any event may be routed to any event table, so those tables are built together.
        order |= {name: order.get("observation", 0) for name in DOMAINS if name in self._tables}
        origins = dict(self._origins())
        numbers = {text: number for number, text in enumerate(sorted(set(origins.values())), 1)}
        self._origin_texts = origins
        self._shared = Compilation(
            plan,
            SourceTables(plan.relations, checkboxes),
            Lookups(plan.values),
            self._links(),
            order,
            {branch: numbers[text] for branch, text in origins.items()},
        )
        self._staged: dict[str, StagedRows] = {}
        self._numberings: dict[str, Numbering] = {}

    def compile(self, name: str) -> CompiledEtl:
        turns: dict[int, dict[tuple[str, str], dict[int, Branch]]] = defaultdict(dict)
        for number, branch in self._branches.items():
            turn = turns[self._shared.order[branch.target]]
            turn.setdefault((branch.target, branch.source), {})[number] = branch
        names, steps, waiting = Names(), list[SqlStep](), list[SqlStep]()
        for _, groups in sorted(turns.items()):
            staged = []
            for (target, source), branches in groups.items():
                compiler = RowCompiler(self._shared, branches)
                step, rows = compiler.compile(names.new(f"rows_{target[:20]}", source))
                steps.append(step)
                staged.append(rows)
                self._staged[rows.name] = rows
            for table in dict.fromkeys(t for rows in staged for t in rows.tables if t != PERIOD):
                numbering = self._numbering(table, staged)
                steps += self._numbered(numbering)
                (waiting if any(numbering.late_links()) else steps).append(numbering.final())
        steps += [*waiting, *self._derived()]
        if source_table := self._tables.get("cdm_source"):
            built = [numbering.table.name for numbering in self._numberings.values()]
            steps.append(cdm_source(self._plan, source_table, name, built))
        lookups, sources = self._shared.lookups, list(self._shared.sources.read.values())
        steps = [*lookups.steps(), *steps]
        return CompiledEtl(sources, steps, self._staged, self._numberings, lookups.vocabulary_ids)

    def _origins(self) -> Iterator[tuple[int, str]]:
        """Yield each branch's number and origin: the name of the key set that gives its ids.

        The key `1` in two source tables usually means two things, so they have different origins.
        """
        seen: Counter[str] = Counter()
        for number, branch in self._branches.items():
            target = branch.target
            text = "/".join(filter(None, [branch.source.casefold(), target, branch.group]))
            seen[text] += 1
            if target == "location" or (target == "person" and not self._plan.people_apart):
                yield number, target
            elif target in ("provider", "care_site", "person"):
                yield number, branch.source.casefold()
            else:
                yield number, text if seen[text] == 1 else f"{text}/{seen[text]}"

    def _links(self) -> dict[tuple[KeyLink, bool], int]:
        built = {(branch.target, branch.source) for branch in self._branches.values()}
        wanted = {
            (id(link), branch.target): link
            for branch in self._branches.values()
            for link in branch.links
        }
        links = dict.fromkeys(
            (link, within_person(self._plan, target, link))
            for (_, target), link in wanted.items()
            if any((link.table, source) in built for source, _ in link.keys)
        )
        return {link: number for number, link in enumerate(links, 1)}

    def _numbering(self, table: str, staged: Sequence[StagedRows]) -> Numbering:
        numbers = self._shared.origins
        branches = {n: branch for rows in staged for n, branch in rows.branches.items()}
        loose = [numbers[n] for n, branch in branches.items() if not self._is_declared(branch)]
        numbering = Numbering(
            self._tables[table],
            {numbers[n]: self._origin_texts[n] for n in branches},
            loose if table in ONE_A_KEY else (),
        )
        for rows in staged:
            numbering.add(self._plan.cdm, rows)
        return numbering

    def _is_declared(self, branch: Branch) -> bool:
        declared = self._plan.relations.primary_key(branch.source)
        return branch.key == tuple(Term(column.table, column.name) for column in declared)

    def _numbered(self, numbering: Numbering) -> Iterator[SqlStep]:
        self._numberings[numbering.name] = numbering
        table = numbering.table
        links = self._shared.links.items() if any(map(is_id, table.fields)) else ()
        return numbering.steps({n: own for (link, own), n in links if link.table == table.name})

    def _derived(self) -> Iterator[SqlStep]:
        built = {own.table.name: own.table for own in self._numberings.values()}
        parts: dict[str, list[tuple[dict[str, Tree], Tree]]] = {}
        if PERIOD in self._tables:
            staged = [rows for rows in self._staged.values() if rows.tables[0] == PERIOD]
            parts[PERIOD] = period_rows(self._plan, self._tables[PERIOD], staged, built)
        for era, events in ERAS.items():
            if era in self._tables and events in built:
                parts[era] = [era_rows(self._tables[era])]
        for name, own in parts.items():
            if own:
                numbering = Numbering(self._tables[name], {1: name})
                numbering.parts = [({**v, "etl_origin": literal(1)}, rows, None) for v, rows in own]
                yield from self._numbered(numbering)
                yield numbering.final()


def _by_choice(branch: Branch, checkboxes: Checkboxes) -> list[Branch]:
    """Split a branch into one per choice, if a checkbox holds the event's code or result."""
    terms = [branch.feeds[name].term for name in (CONCEPT, *RESULTS) if name in branch.feeds]
    terms += [branch.marked] if branch.marked else []
    own = next((t for t in terms if t.column.lower() in checkboxes and not t.constant), None)
    if not own or branch.target not in DOMAINS:
        return [branch]
    group = branch.group or own.column
    return [
        replace(branch, group=f"{group} {code}", choice=(own.column, code), present=(own.bare,))
        for code in checkboxes[own.column.lower()]
    ]
