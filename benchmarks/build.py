"""Times `omopmap build` on generated rows, beside carrot-transform and hand-written DuckDB SQL.

    python -m venv /tmp/carrot && /tmp/carrot/bin/pip install carrot-transform==0.7.5
    python benchmarks/build.py --carrot /tmp/carrot [--rows 10000000] [--repeats 3]

Each is a whole process on two cores, from the same CSV files; `build_job/` has the job. All make
people, visits, conditions and measurements, and their rows are compared. The SQL and `build` also
copy results, link events to visits and derive observation periods and eras. Only `build` checks the
CDM and writes a report. The cap is that of `ulimit -d`. It needs Linux and about 4 GB of disk.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

JOB = Path(__file__).resolve().parent / "build_job"
EXAMPLES = JOB.parents[1] / "examples"
CAP = 2 * 10**9
RUN_SQL = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2]).close()"
# Each source table's CDM table, the prefix of that table's fields, its code and its dates.
TABLES = {
    "patients": ("person", "gender", "sex", "born", ["birth_datetime"]),
    "visits": (
        *("visit_occurrence", "visit", "class", "began"),
        ["visit_start_datetime", "visit_end_datetime"],
    ),
    "diagnoses": (
        "condition_occurrence",
        "condition",
        "code",
        "noted",
        ["condition_start_datetime"],
    ),
    "results": ("measurement", "measurement", "code", "taken", ["measurement_datetime"]),
}
VOCABULARIES = dict(zip(TABLES, ["Gender", "Visit", "Diagnoses", "Tests"], strict=True))


def generate(rows):
    """Write `rows/` and `vocabulary/` in the current folder."""
    for folder in ("rows", "vocabulary"):
        Path(folder).mkdir()
    with duckdb.connect() as connection:
        connection.execute("SET VARIABLE rows = ?", [rows])
        connection.execute("SET VARIABLE example = ?", [str(EXAMPLES / "vocabulary")])
        connection.execute((JOB / "generate.sql").read_text())


def timed(*command, cap=None):
    """Seconds, and peak memory in MB; or None where it failed under the `cap` on its memory."""

    def limit():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        if cap:
            resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    start = time.perf_counter()
    with Path("log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=limit)
        _, status, usage = os.wait4(process.pid, 0)
    if status and not cap:
        sys.exit(f"{command[0]} failed:\n{Path('log').read_text()[-3000:]}")
    return None if status else (time.perf_counter() - start, usage.ru_maxrss / 1024)


def build(cap=None):
    Path("built.duckdb").unlink(missing_ok=True)
    return timed(
        *(Path(sys.executable).with_name("omopmap"), "build", "--out", "built.duckdb"),
        *("--dictionary", JOB / "dictionary.csv", "--mapping", JOB / "mapping.csv"),
        *("--data", "rows", "--vocabulary", "vocabulary"),
        cap=cap,
    )


def by_hand(derived=True):
    Path("hand.duckdb").unlink(missing_ok=True)
    sql = (JOB / "by_hand.sql").read_text()
    sql = sql if derived else sql.partition("-- The derived tables.")[0]
    return timed(sys.executable, "-c", RUN_SQL, "hand.duckdb", sql)


def carrot(venv):
    """Its rules hold every code's concepts, since it reads no vocabulary."""
    lookup = duckdb.sql("""
        SELECT vocabulary_id, concept_code, concept_id, concept_id_2 FROM 'vocabulary/CONCEPT.csv'
        JOIN 'vocabulary/CONCEPT_RELATIONSHIP.csv' ON concept_id = concept_id_1
    """).fetchall()
    rules = {}
    for source, (table, prefix, column, date, dates) in TABLES.items():
        codes = {
            code: {f"{prefix}_source_concept_id": [own], f"{prefix}_concept_id": [standard]}
            for vocabulary, code, own, standard in lookup
            if vocabulary == VOCABULARIES[source]
        }
        rules[table] = {
            f"{source}.csv": {
                "person_id_mapping": {"source_field": "patient", "dest_field": "person_id"},
                "date_mapping": {"source_field": date, "dest_field": dates},
                "concept_mappings": {
                    column: codes | {"original_value": [f"{prefix}_source_value"]}
                },
            }
        }
    Path("rules.json").write_text(json.dumps({"metadata": {"dataset": "job"}, "cdm": rules}))
    Path("carrot").mkdir()
    config = next(venv.glob("lib/*/site-packages/carrottransform/config"))
    return timed(
        *(venv / "bin" / "carrot-transform", "run", "v2", "--rules-file", "rules.json"),
        *("--inputs", "rows", "--person", "patients", "--output", "carrot"),
        *("--omop-config-file", config / "config.json"),
        *("--omop-ddl-file", config / "OMOPCDM_postgresql_5.4_ddl.sql"),
    )


def digests(place):
    """For each table that all three make: its rows, and a sum over their concepts and times."""
    return {
        table: duckdb.sql(f"""
            SELECT count(*),
                sum(hash(CAST({prefix}_concept_id AS BIGINT), CAST({dates[0]} AS TIMESTAMP)))
            FROM {place.format(table)}
        """).fetchall()
        for table, prefix, _, _, dates in TABLES.values()
    }


def compare(with_carrot):
    duckdb.execute("ATTACH 'built.duckdb' (READ_ONLY); ATTACH 'hand.duckdb' (READ_ONLY)")
    others = ["hand.cdm.{}", *["'carrot/{}.tsv'"] * with_carrot]
    ours = digests("built.cdm.{}")
    for place in others:
        if (theirs := digests(place)) != ours:
            sys.exit(f"The rows differ from those in {place}:\n{ours}\n{theirs}")
    duckdb.execute("DETACH built; DETACH hand")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10**7)
    parser.add_argument("--repeats", type=int, default=3, help="carrot-transform runs once")
    parser.add_argument("--carrot", type=lambda text: Path(text).absolute(), metavar="VENV")
    options = parser.parse_args()

    def report(name, rows, runs):
        if None in runs:
            print(f"| {name} | {rows:,} | failed | | |", flush=True)
            return None
        seconds, memory = median(run[0] for run in runs), max(run[1] for run in runs)
        print(f"| {name} | {rows:,} | {seconds:.1f} | {rows / seconds:,.0f} | {memory:,.0f} |")
        return seconds

    print("| | source rows | seconds | rows a second | peak MB |\n|---|---|---|---|---|")
    rows, repeats = options.rows, range(options.repeats)
    with TemporaryDirectory() as folder, chdir(folder):
        generate(rows // 10)
        tenth = report("`build`", rows // 10, [build() for _ in repeats])
    with TemporaryDirectory() as folder, chdir(folder):
        generate(rows)
        report("`build`, capped at 2 GB", rows, [build(CAP)])
        turns = [(build(), by_hand(derived=False), by_hand()) for _ in repeats]
        names = "`build`", "SQL by hand, without periods and eras", "SQL by hand"
        ours, bare, hand = map(report, names, [rows] * 3, zip(*turns, strict=True))
        peer = options.carrot and report("carrot-transform", rows, [carrot(options.carrot)])
        compare(bool(peer))
    print(f"\nTen times the rows take {ours / tenth:.1f} times as long.")
    print(f"`build` takes {ours / hand:.2f} times as long as the SQL ({ours / bare:.2f} without).")
    if peer:
        print(f"`build` is {peer / ours:.1f} times as fast as carrot-transform.")


if __name__ == "__main__":
    main()
