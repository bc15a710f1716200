"""Times each page of the review app, and the way from a decision to the next card.

    python benchmarks/pages.py [COLUMNS ...]

A request goes through the whole app, on SQLite, but not through Airflow's login or a socket. The
source is that of review_latency.py, with a quarter of its columns reviewed and two releases. Every
page is asked for just after a decision, so none is served from what the last one worked out.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from bs4 import BeautifulSoup
from fastapi import Request
from fastapi.testclient import TestClient
from review_latency import dictionary_of

from omopmap.matching.matcher import Matcher
from omopmap.review import actions, requests
from omopmap.review.answers import suggested_answer
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.roles import Role
from omopmap.service.drafts import publish, refresh_draft
from omopmap.service.mapping import map_source
from omopmap.service.reviews import load_review, record
from omopmap.settings import load_settings
from omopmap.store.sources import add_version
from omopmap.store.workspace import Workspace, open_workspace
from omopmap_review.app import create_app
from omopmap_review.web.visitors import Visitor

NAME, ROUNDS = "timed", 10
BASE = f"/sources/{NAME}/"
STEWARD, LEAD = Visitor("steward1", Role.STEWARD), Visitor("lead", Role.LEAD)
SAVES = {"/decide-table": "table step to its screen", "/screens/": "screen's save to next card"}
"""Each is timed with the page that it leads to."""
PAGES = {
    "home": "/",
    "tables": BASE,
    "table step": BASE + "tables/1",
    "a settled column's card": BASE + "columns/0",
    "field search": BASE + "columns/1/search?text=date",
    "columns": BASE + "columns?page=2",
    "column search": BASE + "columns?text=date",
    "will it run": BASE + "fields",
    "disputes": BASE + "disputes",
    "stewards": BASE + "stewards",
    "draft": BASE + "draft",
    "releases": BASE + "releases",
    "a release": BASE + "releases/2",
    "two releases compared": BASE + "changes/releases",
    "two dictionaries compared": BASE + "changes/versions",
}


async def identify(request: Request) -> Visitor:
    return STEWARD if "steward" in request.cookies else LEAD


def prepare(size: int, home: Path) -> Workspace:
    url = f"sqlite:///{home}/omopmap.db"
    workspace = open_workspace(replace(load_settings(home), database_url=url, files_url=str(home)))
    for count in (size - 1, size):
        add_version(workspace, NAME, dictionary_of(count), load_cdm())
    map_source(workspace, NAME, Matcher())
    for start in (0, 1):
        review = load_review(workspace, NAME)
        best = {
            i: suggested_answer(review, i, [int(review.live.probability[i].argmax())])
            for i in range(start, size, 8)
        }
        record(
            workspace,
            actions.decide(review, requests.Request(LEAD.steward, requests.ticket(review)), best),
        )
        publish(workspace, NAME, LEAD.steward, refresh_draft(workspace, NAME).digest)
    return workspace


def keystroke(page: str) -> tuple[str, dict[str, list[str]]]:
    """Where Enter sends a card as it is shown, or else N or A, and with what."""
    form, values = BeautifulSoup(page, "html.parser").select("#card")[0], defaultdict(list)
    for control in form.select("[type=hidden][value], [checked]"):
        values[str(control["name"])].append(str(control.get("value", "on")))
    if not {"field", "feed"} & set(values):
        values["nothing"] = values["bulk"] = ["on"]  # The second is for a card of codes.
    return str(form["action"]), values


def timer(times: dict[str, list[tuple[float, float]]], name: str, send: partial) -> str:
    """Send a request, add its seconds on the clock and of CPU to `times`, and return its page."""
    wall, cpu = time.perf_counter(), time.process_time()
    text = send().raise_for_status().text
    times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    return text


def percentile(times: list[tuple[float, float]]) -> str:
    wall, cpu = 1000 * np.percentile(times, 95, axis=0)
    return f"{wall:,.0f} ({cpu:,.0f})"


def undo_all(workspace: Workspace) -> None:
    while True:
        review = load_review(workspace, NAME)
        undo = actions.undo(review, requests.Request(STEWARD.steward, requests.ticket(review)))
        if not undo:
            return
        record(workspace, undo)


def measure(workspace: Workspace) -> dict[str, list[tuple[float, float]]]:
    """Each request's seconds on the clock, and of CPU."""
    app, times = create_app(lambda: workspace, identify), defaultdict(list)
    timed = partial(timer, times)
    here = {"Sec-Fetch-Site": "same-origin"}
    with (
        TestClient(app, headers=here, cookies={"steward": "1"}) as steward,
        TestClient(app) as lead,
    ):
        card = steward.get(BASE + "next").text
        for name, address in [*PAGES.items()] * ROUNDS:
            target, values = keystroke(card)
            kind = next((own for part, own in SAVES.items() if part in target), "card to the next")
            if "row" in values:
                change = {"column": json.loads(values["row"][0])["columns"][0], "change": "only"}
                correct = partial(steward.post, f"{target}/correct", data=values | change)
                timed("a correction on a screen", correct)
            card = timed(kind, partial(steward.post, target, data=values))
            timed(name, partial(lead.get, address))
            if 'id="card"' not in card:  # A small source runs out of cards.
                undo_all(workspace)
                card = steward.get(BASE + "next").text
        refresh_draft(workspace, NAME)
        for _ in range(ROUNDS):
            timed("draft, when it is current", partial(lead.get, BASE + "draft"))
    return times


def main(sizes: list[int]) -> None:
    rows = defaultdict(dict)
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, times in measure(prepare(size, Path(folder))).items():
                rows[name][size] = percentile(times)
    print("| 95th percentile in ms (of CPU) |", *(f"{size:,} columns |" for size in sizes))
    print("|---" * (len(sizes) + 1) + "|")
    for name, cells in rows.items():
        print("|", " | ".join([name, *(cells.get(size, "-") for size in sizes)]), "|")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [300, 12_000])
