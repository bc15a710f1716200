"""How many actions a steward needs to reach pair F1 0.9, beside a queue of single columns.

    python benchmarks/effort.py MODEL DATA OUT [SPLIT or SOURCE ...]

Prints a table, and writes OUT/effort.png. The default split is `test`. The simulated steward takes
whatever the app deals, and acts through the calls that its pages make. It knows the right answer
for what it is shown, and corrects every wrong row, from the top.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from omopmap.matching.matcher import Matcher
from omopmap.review import actions
from omopmap.review.answers import suggested_answer
from omopmap.review.cards import Card
from omopmap.review.corrections import Correction, RowChange, correct
from omopmap.review.pairs import column_pairs
from omopmap.review.recording import Action
from omopmap.review.requests import Request
from omopmap.review.screens import (
    RowState,
    ScreenRow,
    TableScreen,
    accept_screen,
    fields_of,
    table_screen,
)
from omopmap.review.state import Review
from omopmap.review.steps import TableStep
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.decision import Scope, Steward
from omopmap.service.dealing import next_card
from omopmap.service.drafts import refresh_draft
from omopmap.service.mapping import map_source
from omopmap.service.reviews import load_review, record
from omopmap.settings import load_settings
from omopmap.store.sources import add_version
from omopmap.store.workspace import Workspace, open_workspace
from omopmap.training.evaluation.effort import answers
from omopmap.training.evaluation.measures import f1, in_mapping
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.sources import all_sources, choose

GOAL = 0.9
STEWARD = Steward("steward")
KINDS = "steps", "screens", "corrections", "cards"


@dataclass
class SimulatedSteward:
    """A steward who is always right, and counts what they do."""

    workspace: Workspace
    name: str
    labels: Labels
    done: Counter[str] = field(default_factory=Counter)
    """The actions of each kind. A correction is one row changed."""
    ticks: int = 0
    """The stricter count: every save, and every tick or untick of a table, meaning or field."""

    @property
    def review(self) -> Review:
        return load_review(self.workspace, self.name)

    def work(self) -> Iterator[float]:
        """Yield the draft's F1 at the start, and after each save."""
        yield self.draft_f1()
        while card := next_card(self.workspace, self.review, STEWARD):
            request = Request(STEWARD, card.ticket)
            if isinstance(card, TableStep):
                kind, action = "steps", self._step(card, request)
            elif isinstance(card, TableScreen):
                kind, action = "screens", self._screen(card)
            elif isinstance(card, Card):
                kind, action = "cards", self._card(card, request)
            else:  # Codes change no pair, but getting past them is an action.
                kind = "cards"
                action = actions.skip(self.review, request, Scope.CODE, card.positions[0])
            record(self.workspace, action)
            self.done[kind] += 1
            self.ticks += 1
            yield self.draft_f1()

    def draft_f1(self) -> float:
        review, chosen = self.review, np.zeros(self.labels.shape, bool)
        for i, pairs in enumerate(column_pairs(review)):
            chosen[i, [review.cdm.index[pair.target] for pair in pairs if pair.target_table]] = True
        return f1(chosen, self.labels).value

    def _right(self, columns) -> dict[int, frozenset[int]]:
        """The right fields of those columns, without any that has no label."""
        labelled = (i for i in columns if self.labels[i].max() >= 0)
        return {i: frozenset(np.flatnonzero(self.labels[i] == 1).tolist()) for i in labelled}

    def _step(self, step: TableStep, request: Request) -> Action:
        table_of = self.review.cdm.table_of
        fed = {table_of[j] for fields in self._right(step.columns).values() for j in fields}
        ticked = {feed.cdm_table for feed in step.feeds if feed.selected}
        self.ticks += len(fed ^ ticked) if fed else 0
        return actions.decide_table(self.review, request, step.table, fed)

    def _card(self, card: Card, request: Request) -> Action:
        """Answer a card. Members of a series that differ are unticked, and get another card."""
        review, right = self.review, self._right(card.columns)
        fields = next(iter(right.values()), frozenset())
        columns = [i for i in card.columns if right.get(i, fields) == fields]
        lines = (line for line in card.candidates if line.selected)
        ticked = {review.cdm.index[target.key] for line in lines for target in line.targets}
        self.ticks += len(card.columns) - len(columns) + (len(fields ^ ticked) if fields else 0)
        given = {i: suggested_answer(review, i, fields) for i in columns}
        return actions.decide(review, request, given)

    def _screen(self, screen: TableScreen) -> Action:
        review, at = self.review, 0
        while at < len(screen.rows):
            ticks = self.ticks
            while correction := self._correction(screen.rows[at]):
                kept = correct(review, screen.rows, correction)
                page = screen.ticket.rpartition(".")[2]
                screen = table_screen(review, screen.table, kept, page=page)
                self.ticks += 1
            self.done["corrections"] += self.ticks > ticks
            at += 1
        return accept_screen(review, Request(STEWARD, screen.ticket), screen.table, screen.rows)

    def _correction(self, row: ScreenRow) -> Correction | None:
        """The next key to press on a row; None once it is right."""
        review, right = self.review, [*self._right(row.columns).values()]
        shown = fields_of(review, row)
        if row.state is RowState.LEFT or {*right} <= {shown}:
            return None
        if len({*right}) > 1:
            first_differs = right[0] != right[1]
            return Correction(row.column, RowChange.SPLIT if first_differs else RowChange.LEAVE)
        if not right[0]:
            return Correction(row.column, RowChange.NOTHING)
        have, want = ({review.meanings.of(j).position for j in own} for own in (shown, right[0]))
        if not have & want:
            return Correction(row.column, RowChange.ONLY, min(want))
        if have != want:
            return Correction(row.column, RowChange.MEANING, min(have ^ want))
        return Correction(row.column, RowChange.FIELD, min(right[0] - shown or shown - right[0]))


def measure(workspace: Workspace, matcher: Matcher, source) -> tuple[dict, dict]:
    """A source's row of the table, and each way's curve of F1 against actions."""
    cdm = load_cdm()
    add_version(workspace, source.name, source.dictionary, cdm)
    map_source(workspace, source.name, matcher)
    steward = SimulatedSteward(workspace, source.name, labels := pair_labels(source, cdm))
    queue = [
        f1(in_mapping(live), labels).value for live, _ in answers(steward.review.scores, labels)
    ]
    size, curve, row = int((labels >= 0).any(axis=1).sum()), [], {}
    for value in steward.work():
        curve.append((steward.done.total(), value))
        if value >= GOAL and not row:
            row = {"actions": steward.done.total(), **{kind: steward.done[kind] for kind in KINDS}}
            row["every tick"] = steward.ticks
        if value == 1:
            break
    needed = next(n for n, value in enumerate(queue) if value >= GOAL)
    row = {"columns": size, "a column at a time": needed, **row, "to F1 1": curve[-1][0]}
    row["then doubted"] = refresh_draft(workspace, source.name).progress.disputed
    return row, {"a column at a time": [*enumerate(queue)], "table steps and screens": curve}


def plot(curves: list[dict], sizes: list[int], file: Path) -> None:
    import matplotlib.pyplot as plt

    shares = np.linspace(0, 0.8, 161)
    figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
    for name in curves[0]:
        held = [  # F1 changes only when something is saved.
            values[np.searchsorted(counts, shares * size, "right") - 1]
            for own, size in zip(curves, sizes, strict=True)
            for counts, values in [np.transpose(own[name])]
        ]
        axes.plot(100 * shares, np.mean(held, axis=0), label=name)
    axes.axhline(GOAL, color="grey", linewidth=1, linestyle="--")
    axes.set(xlabel="Actions, as % of the columns", ylabel="Pair F1, mean of the sources")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=110)


def main(model: Path, data: Path, out: Path, names: list[str]) -> None:
    matcher, sources = Matcher(model), choose(all_sources(data), names)
    sources = [source for source in sources if source.complete]
    if seen := {*matcher.model.trained_on} & {source.family for source in sources}:
        sys.exit(f"This model has seen {', '.join(sorted(seen))}. Train one without --with-test.")
    with tempfile.TemporaryDirectory() as home:
        own = {"database_url": f"sqlite:///{home}/omopmap.db", "files_url": home}
        workspace = open_workspace(replace(load_settings(Path(home)), **own))
        rows, curves = zip(*(measure(workspace, matcher, s) for s in sources), strict=True)
    total = {name: sum(row[name] for row in rows) for name in rows[0]}
    titles = [*(source.name for source in sources), "in all"]
    table = [{"": title, **row} for title, row in zip(titles, [*rows, total], strict=True)]
    print(tabulate(table, "keys", "github"))
    out.mkdir(parents=True, exist_ok=True)
    plot(curves, [row["columns"] for row in rows], out / "effort.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), sys.argv[4:] or ["test"])
