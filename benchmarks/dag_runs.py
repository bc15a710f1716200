"""Times the omop_map DAG on one source and on ten, beside `omopmap suggest` on each.

    python benchmarks/dag_runs.py

The sources are invented ones, each different. Every timing is of whole processes, and starts with
the model ready and no column encoded before. Takes a few minutes.
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from importlib.resources import files
from pathlib import Path

from omopmap.service.sources import register
from omopmap.settings import load_settings
from omopmap.store.workspace import open_workspace

OMOPMAP = Path(sys.executable).with_name("omopmap")
SOURCES = sorted(Path(str(files("omopmap.training") / "invented")).glob("acute_*.csv"))[:10]


def unseen(source: Path, folder: Path) -> Path:
    """A copy with new table names, so that no cache has its columns."""
    header, *rows = csv.reader(source.read_text("utf-8").splitlines())
    table, mark = header.index("table"), uuid.uuid4().hex[:4]
    for row in rows:
        row[table] += f"_{mark}"
    copy = folder / f"{source.stem}_{mark}.csv"
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return copy


def timed(*arguments: str | Path) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([OMOPMAP, *arguments], check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def dag_run(sources: list[Path], folder: Path) -> tuple[float, float]:
    workspace = open_workspace(load_settings())
    for copy in (unseen(source, folder) for source in sources):
        register(workspace, copy.stem, [copy])
    return timed("dag", "omop_map")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for variable in [name for name in os.environ if name.startswith("OMOPMAP_")]:
            del os.environ[variable]
        os.environ["OMOPMAP_HOME"] = str(folder / "workspace")
        first = dag_run(SOURCES[:1], folder)
        one, ten = dag_run(SOURCES[:1], folder), dag_run(SOURCES, folder)
        alone = [timed("suggest", unseen(s, folder), "--out", folder / s.stem) for s in SOURCES[1:]]
    rows = {
        "first run in a workspace, one source": first,
        "one source": one,
        "ten sources": ten,
        "each further source": [(many - few) / 9 for few, many in zip(one, ten, strict=True)],
        "`suggest`, mean of the same nine": [sum(each) / 9 for each in zip(*alone, strict=True)],
    }
    print("| | seconds | CPU seconds |\n|---|---|---|")
    for name, (wall, cpu) in rows.items():
        print(f"| {name} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
