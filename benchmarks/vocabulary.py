"""Times indexing and searching a generated vocabulary of Athena's size.

    python benchmarks/vocabulary.py DIR [--concepts 6000000] [--cache DIR]

The download is generated in DIR, unless it is there already. `omopmap vocabulary` then indexes it
on two cores, into an empty cache unless --cache names one. Memory is the peak sum of the resident
sets of its processes. The codes are names from the download, clipped, misspelt and shortened as a
source's are. At full size it needs Linux and about 10 GB of disk.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from vocabulary_download import generate

CODES, SEARCHES = 1000, 200


def time_indexing(folder):
    program = "from omopmap.cli.app import main; main()"
    start, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    process = psutil.Popen(
        [sys.executable, "-c", program, "vocabulary", folder], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit("Indexing failed.")
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    print(f"indexing: {seconds:.0f} s ({cpu:.0f} s of CPU), {peak / 1e9:.2f} GB of memory")


def local_names(folder, many):
    """Names as a source has them, each with its concept, drawn evenly from the standard ones."""
    draw = random.Random(0)
    with (folder / "CONCEPT.csv").open() as file:
        rows = [line.split("\t") for line in islice(file, 1, None, 97)]
    products = ("Branded Drug Box", "Marketed Product")
    rows = [row for row in rows if row[5] == "S" and row[4] not in products]
    for row in draw.choices(rows, k=many):
        words = row[1].split()[:6]
        at = draw.randrange(len(words))
        word = words[at]
        words[at] = draw.choice([word, word[:5], word[:3] + word[4:]])
        yield " ".join(words), int(row[0])


def time_searching(folder):
    from omopmap.coding.ranking import rank
    from omopmap.coding.search import search
    from omopmap.coding.shortlists import shortlist
    from omopmap.schema.cdm import Field
    from omopmap.schema.codes import Code
    from omopmap.vocabulary import allowed_for, open_vocabulary

    names, wanted = zip(*local_names(folder, CODES + SEARCHES), strict=True)
    events = allowed_for(Field("measurement", "measurement_concept_id", "integer"))
    start = time.perf_counter()
    vocabulary = open_vocabulary(folder)
    size = sum(file.stat().st_size for file in vocabulary.folder.rglob("*"))
    print(f"opening: {time.perf_counter() - start:.2f} s; {len(vocabulary.names):,} names")
    print(f"index: {size / 1e9:.1f} GB on disk")

    start, cpu = time.perf_counter(), time.process_time()
    codes = [Code(f"local {n}", name) for n, name in enumerate(names[:CODES])]
    ranking = rank(shortlist(codes, vocabulary, events))
    offered = [[each.concept.id for each in ranking.top(n, 10)] for n in range(CODES)]
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    found = np.mean([concept in own for concept, own in zip(wanted, offered, strict=False)])
    print(
        f"codes: {CODES / seconds:.0f} a second ({1000 * cpu / CODES:.1f} ms of CPU each); "
        f"{found:.0%} have their concept among the first ten"
    )

    times = []
    for name in names[CODES:]:
        start = time.perf_counter()
        search(name, vocabulary, events)
        times.append(1000 * (time.perf_counter() - start))
    print(
        "search: median {:.0f} ms, 95th percentile {:.0f} ms".format(
            *np.percentile(times, [50, 95])
        )
    )
    print(f"searching: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB of memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--concepts", type=int, default=6_000_000)
    parser.add_argument("--cache", help="keep the index here, or use the one that is here")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    if not (options.folder / "CONCEPT.csv").exists():
        # In a process of its own, so that its memory is not counted.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(generate, options.folder, options.concepts).result()
    with TemporaryDirectory() as empty:
        os.environ["OMOPMAP_CACHE"] = options.cache or empty
        time_indexing(options.folder)
        time_searching(options.folder)


if __name__ == "__main__":
    main()
