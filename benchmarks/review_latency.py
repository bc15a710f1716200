"""Time from a decision to the next re-ranked card, with no web server in the way.

    python benchmarks/review_latency.py [COLUMNS ...]

The dictionary is the invented sources' tables, repeated under new names. The bundled model scores
it. Half of the columns are then settled at once, so that the second figure is for a long ledger.
"""

import sys
import tempfile
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from omopmap.matching.matcher import Matcher
from omopmap.review import actions
from omopmap.review.answers import suggested_answer
from omopmap.review.cards import Card
from omopmap.review.requests import Request, ticket
from omopmap.review.screens import TableScreen, accept_screen
from omopmap.review.steps import TableStep
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.decision import Steward
from omopmap.schema.dictionary import Dictionary, Table
from omopmap.service.dealing import next_card
from omopmap.service.drafts import refresh_draft
from omopmap.service.mapping import map_source
from omopmap.service.reviews import load_review, record
from omopmap.settings import load_settings
from omopmap.store.sources import add_version
from omopmap.store.workspace import Workspace, open_workspace
from omopmap.training.sources import invented_sources

NAME, CARDS = "timed", 60
STEWARDS = Steward("steward1"), Steward("steward2")


def dictionary_of(size: int) -> Dictionary:
    models = [table for source in invented_sources() for table in source.dictionary.tables]
    tables = []
    for n in count():
        model = models[n % len(models)]
        name = f"{model.name}_{n}"
        columns = tuple(replace(column, table=name) for column in islice(model.columns, size))
        tables.append(Table(name, columns, model.description))
        if not (size := size - len(columns)):
            break
    return Dictionary(tuple(tables))


def answer(workspace: Workspace, steward: Steward, card: Card | TableStep | TableScreen) -> None:
    review, request = load_review(workspace, NAME), Request(steward, card.ticket, seconds=5)
    if isinstance(card, TableStep):
        record(
            workspace,
            actions.decide_table(
                review, request, card.table, [f.cdm_table for f in card.feeds[:2]]
            ),
        )
    elif isinstance(card, TableScreen):
        record(workspace, accept_screen(review, request, card.table, card.rows))
    else:
        fields = [candidate.field for candidate in card.candidates if candidate.selected]
        given = {i: suggested_answer(review, i, fields) for i in card.columns}
        record(workspace, actions.decide(review, request, given))


def time_cards(workspace: Workspace) -> str:
    """Two stewards take turns, so second opinions and check questions are among the cards."""
    cards = {
        steward: next_card(workspace, load_review(workspace, NAME), steward) for steward in STEWARDS
    }
    wall, cpu = [], []
    for steward in STEWARDS * (CARDS // 2):
        if card := cards[steward]:
            start = time.perf_counter(), time.process_time()
            answer(workspace, steward, card)
            cards[steward] = next_card(workspace, load_review(workspace, NAME), steward)
            wall.append(1000 * (time.perf_counter() - start[0]))
            cpu.append(1000 * (time.process_time() - start[1]))
    return (
        f"median {np.median(wall):.0f} ms, 95th percentile {np.percentile(wall, 95):.0f} ms "
        f"(CPU {np.median(cpu):.0f} and {np.percentile(cpu, 95):.0f} ms; {len(wall)} cards)"
    )


def measure(size: int, home: Path) -> None:
    url = f"sqlite:///{home}/omopmap.db"
    workspace = open_workspace(replace(load_settings(home), database_url=url, files_url=str(home)))
    add_version(workspace, NAME, dictionary_of(size), load_cdm())
    map_source(workspace, NAME, Matcher())
    print(f"{size:,} columns, at the start: {time_cards(workspace)}")
    review = load_review(workspace, NAME)
    half = review.queue[len(review.queue) // 2 :]
    answers = {
        i: suggested_answer(review, i, [int(review.live.probability[i].argmax())]) for i in half
    }
    record(
        workspace,
        actions.decide(review, Request(Steward("lead", lead=True), ticket(review)), answers),
    )
    print(f"{size:,} columns, half settled: {time_cards(workspace)}")
    start = time.perf_counter()
    refresh_draft(workspace, NAME)
    print(f"{size:,} columns, refreshing the draft: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["300", "12000"]:
        with tempfile.TemporaryDirectory() as folder:
            measure(int(argument), Path(folder))
