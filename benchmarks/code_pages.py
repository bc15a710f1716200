"""Times the review app's pages of codes, on one long list.

    python benchmarks/code_pages.py VOCABULARY [CODES]

The list's names are the vocabulary's own, with a word left out. A quarter of the codes are
imported as answered. Each page is asked for just after a bulk approval, as in pages.py.
"""

import csv
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from fastapi.testclient import TestClient
from pages import BASE, NAME, ROUNDS, identify, keystroke, percentile, timer

from omopmap.matching.matcher import Matcher
from omopmap.review.codes.lists import code_lists
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.values import ValueRow
from omopmap.service.added_codes import import_values
from omopmap.service.mapping import map_source
from omopmap.service.reviews import load_review
from omopmap.service.sources import import_pairs
from omopmap.settings import load_settings
from omopmap.store.sources import add_version, load_version
from omopmap.store.workspace import Workspace, open_workspace
from omopmap_review.app import create_app


def value_rows(vocabulary: Path, count: int) -> list[ValueRow]:
    with (vocabulary / "CONCEPT.csv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        events = (r for r in rows if r["standard_concept"] and r["domain_id"] in DOMAINS.values())
        return [
            ValueRow(
                *("event", "code", f"C{n}", 0 if n % 4 else int(row["concept_id"])),
                status=Status.PROPOSED if n % 4 else Status.REVIEWED,
                name=row["concept_name"].rsplit(maxsplit=1)[0],
                frequency=10**7 // (n + 1),
            )
            for n, row in enumerate(islice(cycle(events), count))
        ]


def prepare(vocabulary: Path, count: int, home: Path) -> Workspace:
    own = {"database_url": f"sqlite:///{home}/omopmap.db", "files_url": str(home)}
    workspace = open_workspace(replace(load_settings(home), vocabulary=vocabulary, **own))
    dictionary = Dictionary((Table("event", (Column("event", "code"),)),))
    source, _ = add_version(workspace, NAME, dictionary, load_cdm())
    field = "observation", "observation_concept_id"
    pair = Pair("event", "code", *field, Status.REVIEWED, Kind.LOOKUP)
    import_pairs(workspace, source, load_version(workspace, source, 1), [pair], "lead")
    import_values(workspace, NAME, value_rows(vocabulary, count), "lead")
    start = time.process_time()
    map_source(workspace, NAME, Matcher())
    print(f"run: {time.process_time() - start:,.0f} s of CPU")
    return workspace


def main(vocabulary: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace, times = prepare(vocabulary, count, Path(folder)), defaultdict(list)
        codes = f"{BASE}codes/{code_lists(load_review(workspace, NAME)).every[0].first}"
        pages = {
            "the lists": BASE + "codes",
            "a page of 200": codes + "?size=200&page=3",
            "finding codes": codes + "?text=blood",
            "guesses of 90% or more": codes + "?state=open&sure=90",
            "concept search": codes + "/search?text=serum sodium",
            "draft": BASE + "draft",
        }
        app, timed = create_app(lambda: workspace, identify), partial(timer, times)
        with TestClient(app, headers={"Sec-Fetch-Site": "same-origin"}) as lead:
            page = lead.get(codes + "?state=open").text
            for name, address in [*pages.items()] * ROUNDS:
                target, values = keystroke(page)
                approve = partial(lead.post, target, data=values)
                page = timed("approving 20 codes, to the next 20", approve)
                timed(name, partial(lead.get, address))
    print(f"| 95th percentile in ms (of CPU) | {count:,} codes |\n|---|---|")
    for name, own in times.items():
        print(f"| {name} | {percentile(own)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 20_000)
