"""Times each command as a whole process, beside the peers; then the DAG and the pages.

    python benchmarks/speed.py DATA [--coma PYTHON] [--magneto PYTHON] [--only first|commands]
    python benchmarks/speed.py DATA --only workspace [--against CHECKOUT]

A peer's PYTHON is that of an environment with `valentine` or `bdi-kit`. The encoder has been
downloaded. Except in a first run, the CDM's vectors are in the cache; a dictionary is new to the
cache unless its row says "again". `--only workspace` times just `add` and `run`, each in a new
workspace, and in turn with the code of another checkout.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from omopmap.readers.dictionary import read_dictionary
from omopmap.schema.catalogue import load_cdm
from omopmap.training.sources import invented_sources

HERE = Path(__file__).parent
OMOPMAP = Path(sys.executable).with_name("omopmap")
HEADER = "table", "column", "type", "column_description"
REPEATS = 5
PACKAGE_FOLDERS = "pipeline", "models", "expectations"


def write(file, header, rows):
    with file.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows([header, *rows])
    return file


def write_dictionary(file, columns):
    return write(file, HEADER, [(c.table, c.name, c.type, c.description) for c in columns])


def write_invented(folder, count):
    """A dictionary of `count` distinct columns, and the answers for its first tenth."""
    tables = [(s, table) for s in invented_sources() for table in s.dictionary.tables]
    Random(0).shuffle(tables)
    columns = [(f"{t.name}_{n}", s, c) for n, (s, t) in enumerate(tables) for c in t.columns][
        :count
    ]
    rows = [(table, c.name, c.type, c.description) for table, _, c in columns]
    answers = [
        (table, c.name, *field)
        for table, source, c in columns[: count // 10]
        for field in sorted(source.answers[c.key]) or [("", "")]
    ]
    pair = "source_table", "source_column", "target_table", "target_column"
    changed = [(*row[:3], "Changed") if row[0] == rows[0][0] else row for row in rows]
    return (
        write(folder / f"{count}.csv", HEADER, rows),
        write(folder / f"{count}-known.csv", pair, answers),
        write(folder / f"{count}-changed.csv", HEADER, changed),
    )


def run(*command):
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def show(title, *runs):
    seconds, memory = map(median, zip(*runs, strict=True))
    print(f"| {title} | {seconds:.2f} | {memory:,.0f} |", flush=True)
    return seconds


def commands(folder, arguments):
    os.environ.update(OMOPMAP_CACHE=str(folder / "cache"), OMOPMAP_HOME=str(folder / "home"))
    example, out = HERE.parent / "examples" / "dictionary.csv", ("--out", folder / "out")
    print("| command | seconds | MB |\n|---|---|---|")
    mimic = arguments.data / "rematch" / "MIMIC_III_Schema.csv"

    def first(dictionary):
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return run(OMOPMAP, "suggest", dictionary, *out)

    show("`suggest`, MIMIC-III, a first run", *(first(mimic) for _ in range(REPEATS)))
    if arguments.only == "first":
        return
    first(example)
    (vectors,) = folder.glob("cache/*/vectors.sqlite")
    warm = shutil.copy(vectors, folder)

    def anew(*command):
        shutil.copy(warm, vectors)
        return run(OMOPMAP, *command)

    plain = (
        write_dictionary(folder / "mimic.csv", read_dictionary([mimic]).dictionary.columns),
        write_dictionary(folder / "cdm.csv", load_cdm().fields),
    )
    ours = show("`suggest`, MIMIC-III", *(anew("suggest", mimic, *out) for _ in range(REPEATS)))
    for peer, repeats in (("coma", REPEATS), ("magneto", 1)):
        if python := getattr(arguments, peer):
            runs = [run(python, HERE / "peers.py", peer, *plain) for _ in range(repeats)]
            show(f"{peer}, MIMIC-III: {median(s for s, _ in runs) / ours:.1f} times as long", *runs)
    show("`--help`", *(run(OMOPMAP, "--help") for _ in range(REPEATS)))

    for count in (1_200, 12_000):
        dictionary, known, changed = write_invented(folder, count)
        name, size = f"s{count}", f"{count:,} columns"
        show(f"`suggest`, {size}", anew("suggest", dictionary, *out))
        for title, command in {
            "`suggest` again, with `--known`": ("suggest", dictionary, "--known", known, *out),
            "`suggest` again, one table changed": ("suggest", changed, *out),
            "`inspect`": ("inspect", dictionary),
            "`add`": ("add", name, dictionary, "--mapping", known),
            "`run`, again": ("run", name),
            "`status`": ("status", name),
            "`publish`": ("publish", name, "--yes"),
            "`export`": ("export", name, "--format", "xlsx", "--out", folder / f"{name}.xlsx"),
        }.items():
            show(f"{title}, {size}", run(OMOPMAP, *command))


def add_and_run(folder, arguments):
    checkouts = [path.resolve() for path in (arguments.against, HERE.parent) if path]
    print("| command | seconds | MB, without the validating process |\n|---|---|---|")
    for count in (1_200, 12_000):
        dictionary, known, _ = write_invented(folder, count)
        steps = {"add": (dictionary, "--mapping", known), "run": ()}
        runs = defaultdict(list)
        # The first round fills each checkout's cache, and is not counted.
        for round, (n, checkout) in product(range(1 + REPEATS), enumerate(checkouts)):
            os.environ.update(
                PYTHONPATH=os.pathsep.join(str(checkout / part) for part in PACKAGE_FOLDERS),
                OMOPMAP_CACHE=str(folder / f"cache-{n}"),
                OMOPMAP_HOME=str(folder / f"home-{count}-{round}-{n}"),
            )
            for step, options in steps.items():
                runs[step, checkout].append(run(OMOPMAP, step, "timed", *options))
        for step, checkout in product(steps, checkouts):
            show(f"`{step}`, {count:,} columns, {checkout.name}", *runs[step, checkout][1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--coma", metavar="PYTHON")
    parser.add_argument("--magneto", metavar="PYTHON")
    parser.add_argument("--only", choices=["first", "commands", "workspace"])
    parser.add_argument("--against", metavar="CHECKOUT", type=Path)
    arguments = parser.parse_args()
    environment = dict(os.environ)
    with TemporaryDirectory() as folder:
        (add_and_run if arguments.only == "workspace" else commands)(Path(folder), arguments)
    for script in () if arguments.only else ("dag_runs.py", "pages.py"):
        subprocess.run([sys.executable, HERE / script], check=True, env=environment)


if __name__ == "__main__":
    main()
