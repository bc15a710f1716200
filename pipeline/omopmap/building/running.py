"""Running a plan: load the vocabulary and the rows, run each step, and count."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import duckdb
from sqlglot import exp

from omopmap.building.athena import VocabularyLoader
from omopmap.building.code_names import with_names
from omopmap.building.counting import Accountant
from omopmap.building.data import open_data
from omopmap.building.duckdb_file import duckdb_file
from omopmap.building.engine import BuildEngine
from omopmap.building.loading import SourceLoader
from omopmap.building.notes import build_notes, rival_concepts
from omopmap.building.postgresql import postgresql_schema
from omopmap.building.result import BuildResult
from omopmap.errors import OmopmapError
from omopmap.etl.compiler import CompiledEtl, compile_plan
from omopmap.etl.dialects import column_list
from omopmap.etl.planning import Plan
from omopmap.etl.steps import CDM, KEYS, WORK, SourceTable, SqlStep
from omopmap.progress import progress
from omopmap.vocabulary.athena.download import AthenaDownload

_REMEDIES: dict[type[Exception], str] = {
    duckdb.OutOfMemoryException: "Give it more memory or disk, or build into PostgreSQL.",
    duckdb.IOException: "Check that the files can be read, and that the disk has room.",
}


@contextmanager
def open_output(out: Path | str, *, force: bool) -> Iterator[BuildEngine]:
    """A build into a DuckDB file, or into the PostgreSQL database at a URL."""
    opened: AbstractContextManager[BuildEngine] = (
        duckdb_file(out, force=force)
        if isinstance(out, Path)
        else postgresql_schema(out, force=force)
    )
    try:
        with opened as engine:
            yield engine
    except duckdb.Error as error:
        # DuckDB's message may quote a row.
        remedy = _REMEDIES.get(type(error), "Please report this, with the mapping.")
        raise OmopmapError(
            f"DuckDB stopped the build with {type(error).__name__}, and the earlier output is as "
            f"it was. {remedy}"
        ) from None


def run_plan(
    plan: Plan, name: str, data: str, vocabulary: AthenaDownload, engine: BuildEngine
) -> BuildResult:
    """Build the CDM of the source `name`. It is left for the caller to check and to publish."""
    columns = (column.name for column in plan.relations.dictionary.columns)
    with open_data(data, engine.reader, columns) as tables:
        loader = SourceLoader(plan, tables)
        compiled = compile_plan(plan, name, loader.checkboxes())
        loader.find(compiled.sources)
        for table in plan.cdm.tables:
            fields = column_list(table.fields, engine.dialect)
            engine.execute(f"CREATE TABLE {engine.locate(CDM, table.name)} {fields}")
        runner = _StepRunner(engine, compiled, loader)
        athena = VocabularyLoader(vocabulary, engine, plan.cdm)
        tasks: list[Callable[[], None]] = [
            *(partial(athena.load, table) for table in athena.tables),
            athena.complete,
            *runner.tasks(),
        ]
        for task in progress(tasks, "Building"):
            task()
        codes = tuple(with_names(runner.accountant.codes(), plan, loader, engine.reader))
    counts = (f"SELECT COUNT(*) FROM {engine.locate(CDM, table.name)}" for table in plan.cdm.tables)
    sizes = {
        t.name: engine.execute(count)[0][0]
        for t, count in zip(plan.cdm.tables, counts, strict=True)
    }
    engine.record_contents(sizes)
    counted = runner.accountant
    notes = build_notes(engine, plan, compiled, counted, sizes)
    return BuildResult(
        tuple(counted.rows()),
        tuple(counted.lost("link")),
        tuple(counted.lost("value")),
        codes,
        sizes,
        (*map(str, plan.obstacles), *athena.notes, *runner.notes, *dict.fromkeys(notes)),
    )


class _StepRunner:
    def __init__(self, engine: BuildEngine, compiled: CompiledEtl, loader: SourceLoader) -> None:
        self._engine, self._compiled, self._loader = engine, compiled, loader
        self.accountant = Accountant(engine)
        self.notes: list[str] = []

    def tasks(self) -> Iterator[Callable[[], None]]:
        """Yield the build's tasks in order, loading each source table just before its first use.

        Every working table is dropped after its last use.
        """
        steps = self._compiled.steps
        reads = [[t.name for t in step.query.find_all(exp.Table) if t.db == WORK] for step in steps]
        last = {name: n for n, names in enumerate(reads) for name in names}
        spent = defaultdict(list)
        for name, n in last.items():
            spent[n].append(name)
        waiting = {source.name: source for source in self._compiled.sources}
        for n, step in enumerate(steps):
            for name in reads[n]:
                if source := waiting.pop(name, None):
                    yield partial(self._load, source)
            yield partial(self._run, step, spent[n])
        yield from (partial(self._load, source) for source in waiting.values())

    def _load(self, source: SourceTable) -> None:
        self.accountant.sources[source.name] = self._loader.load(self._engine, source)

    def _run(self, step: SqlStep, spent: list[str]) -> None:
        engine, compiled = self._engine, self._compiled
        table = engine.locate(step.schema, step.name)
        numbering = compiled.numberings.get(
            step.name if step.schema == WORK else f"numbered_{step.name}"
        )
        fresh = not numbering or numbering.table.name not in engine.earlier_keys
        query = engine.sql(step.fresh if fresh and step.fresh else step.query)
        if step.schema == KEYS and fresh:
            engine.execute(f"CREATE TABLE {table} {column_list(step.fields, engine.dialect)}")
        engine.execute(
            f"CREATE TABLE {table} AS {query}"
            if step.schema == WORK
            else f"INSERT INTO {table} {query}"
        )
        engine.filled(table)
        if step.schema == WORK and step.name in compiled.staged:
            self.accountant.count_staged(compiled.staged[step.name])
        elif numbering and step.schema == WORK:
            self.accountant.count_repeats(numbering)
        elif numbering and step.schema == CDM:
            self.accountant.count_late_links(numbering)
        elif (step.schema, step.name) == (WORK, "value_maps"):
            self.notes += rival_concepts(engine, table)
        for name in spent:
            engine.execute(f"DROP TABLE {engine.locate(WORK, name)}")
