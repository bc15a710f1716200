"""Runs the `databricks` SQL export on local Spark, and compares every row with `omopmap build`'s.

    python -m venv /tmp/spark && /tmp/spark/bin/pip install pyspark==4.3.0    # it needs Java 17
    python benchmarks/build_spark.py --spark /tmp/spark [--rows 1000000] [FOLDER...]

It builds the example, the tests' invented sources and `build.py`'s generated rows. A FOLDER that is
laid out like `examples/` takes the place of the first three. Plain Spark has no DELETE, so the
statements that clear an earlier run are left out: the tables start empty.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import sqlglot
from build import EXAMPLES, JOB, generate

from omopmap.etl.branches import is_vocabulary
from omopmap.schema.catalogue import load_cdm

INVENTED = EXAMPLES.parent / "tests" / "building" / "invented"
OMOPMAP = Path(sys.executable).with_name("omopmap")
ON_SPARK = """
import json, pathlib
from pyspark.sql import SparkSession

job = json.loads(pathlib.Path("job.json").read_text())
spark = SparkSession.builder.master("local[2]").config(map={
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "4",
    "spark.sql.session.timeZone": "UTC",
}).getOrCreate()
for name, file in job["sources"].items():
    spark.read.csv(file, header=True, escape='"').write.saveAsTable(name)
spark.sql("CREATE SCHEMA cdm")
for name in job["vocabulary"]:
    spark.read.parquet(f"{name}.parquet").write.saveAsTable(f"cdm.{name}")
for statement in job["statements"]:
    spark.sql(statement)
"""


def statements(script):
    """The script's own text, cut at each semicolon."""
    start = 0
    for token in sqlglot.tokenize(script, "databricks"):
        if token.token_type is sqlglot.TokenType.SEMICOLON:
            yield script[start : token.start].strip()
            start = token.end + 1


def timed(*command):
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start


def compare(folder, spark):
    """Prints a row of the table, and returns whether the two agree."""
    given = ["--dictionary", next(folder.glob("dictionary.*")), "--mapping", folder / "mapping.csv"]
    given += [f"--values={file}" for file in folder.glob("values.csv")]
    vocabulary = next(folder.glob("vocabulary"), EXAMPLES / "vocabulary")
    places = "--data", folder / "rows", "--vocabulary", vocabulary, "--out", "built.duckdb"
    ours = timed(OMOPMAP, "build", *given, *places)
    timed(OMOPMAP, "export", *given, "--format=sql", "--dialect=databricks", "--out=etl.sql")

    built = duckdb.connect("built.duckdb", read_only=True)
    built.execute("SET TimeZone = 'UTC'")
    loaded = [table.name for table in load_cdm().tables if is_vocabulary(table.name)]
    for name in loaded:
        built.execute(f"COPY cdm.{name} TO '{name}.parquet'")
    script = statements(Path("etl.sql").read_text())
    job = {
        "sources": {table_name(file): str(file) for file in (folder / "rows").glob("*.csv")},
        "vocabulary": loaded,
        "statements": [each for each in script if not each.startswith("DELETE FROM")],
    }
    Path("job.json").write_text(json.dumps(job))
    theirs = timed(spark / "bin" / "python", "-c", ON_SPARK)

    tables = [table for table in load_cdm().tables if table.name not in loaded]
    counts = {table.name: differences(built, table.name) for table in tables}
    rows = sum(count for count, _ in counts.values())
    differing = ", ".join(f"{name}: {count:,}" for name, (_, count) in counts.items() if count)
    print(
        f"| {folder.name} | {rows:,} | {differing or 0} | {ours:.0f} | {theirs:.0f} |", flush=True
    )
    return not differing


def attempt(folder, spark):
    """A source that fails stops no other."""
    try:
        return compare(folder, spark)
    except subprocess.CalledProcessError as error:
        print(f"| {folder.name} | | failed | | |", flush=True)
        print(error.stderr[-3000:], file=sys.stderr)
        return False


def table_name(file):
    """The SQL reads REDCap's one export from a table of this name."""
    return "redcap_export" if "_DATA_" in file.name else file.stem


def differences(built, name):
    """The table's rows, and how many rows only one side has."""
    ours = f"FROM cdm.{name}"
    files = [str(file) for file in Path(f"spark-warehouse/cdm.db/{name}").glob("*.parquet")]
    theirs = f"FROM read_parquet({files})" if files else f"{ours} WHERE false"
    either = f"({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours})"
    return [built.sql(f"SELECT count(*) FROM ({rows})").fetchall()[0][0] for rows in (ours, either)]


def main():
    def absolute(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=absolute, metavar="FOLDER")
    parser.add_argument("--spark", type=absolute, metavar="VENV", required=True)
    parser.add_argument("--rows", type=int, default=10**6, help="to generate; 0 for none")
    options = parser.parse_args()

    print("| source | CDM rows | that differ | DuckDB, s | Spark, s |\n|---|---|---|---|---|")
    agree = []
    for folder in options.folders or [EXAMPLES, *sorted(INVENTED.iterdir())]:
        with TemporaryDirectory() as scratch, chdir(scratch):
            agree.append(attempt(folder, options.spark))
    if options.rows:
        with TemporaryDirectory() as scratch, chdir(scratch):
            folder = shutil.copytree(JOB, Path(scratch, "generated"))
            with chdir(folder):
                generate(options.rows)
            agree.append(attempt(folder, options.spark))
    sys.exit(not all(agree))


if __name__ == "__main__":
    main()
