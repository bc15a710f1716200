"""Work for other processes to do on a workspace, and a way to kill one in the middle of it."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from sqlalchemy import Engine, Pool, event

from omopmap.review import actions
from omopmap.review.requests import Request
from omopmap.schema.decision import Steward
from omopmap.service.dealing import next_card
from omopmap.service.drafts import publish
from omopmap.store.workspace import open_workspace
from tests.workspaces import LEAD, ONE, Desk, answers_of

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        *("omopmap.service.drafts", "omopmap.store.migrations", "pytest", "psycopg", "pandas"),
        *("pyarrow.parquet", "fsspec", "sqlalchemy.dialects.postgresql", "filelock"),
    ]
)


def killed(step, work, *arguments):
    """Run `work` in a process that is killed at its `step`th write. False if it ended first."""
    process = processes.Process(target=_doomed, args=(step, work, arguments))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _doomed(step, work, arguments):
    """The steps: after each statement that writes, after each commit, and before each rename."""
    steps, committing, rename = count(1), [], Path.replace

    def tick():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def executed(connection, cursor, statement, *_):
        if statement.split()[0] in ("INSERT", "UPDATE", "DELETE", "CREATE"):
            tick()

    def returned(*_):
        if committing:
            committing.clear()
            tick()

    def renaming(path, target):
        tick()
        return rename(path, target)

    event.listen(Engine, "after_cursor_execute", executed)
    event.listen(Engine, "commit", committing.append)
    event.listen(Pool, "checkin", returned)
    Path.replace = renaming
    work(*arguments)


def decide_three(settings, page):
    desk = Desk(open_workspace(settings))
    review = desk.review
    desk.do(actions.decide, review, Request(ONE, page), answers_of(review, (1, 2, 3)))


def sign(settings, digest):
    publish(open_workspace(settings), "clinic", LEAD, digest)


def review_together(settings, names, start, results):
    """Each steward, on a thread of their own, takes cards until none is left."""
    desk = Desk(open_workspace(settings))

    def work(name):
        steward, done = Steward(name), []
        start.wait()
        while card := next_card(desk.workspace, desk.review, steward):
            answers = answers_of(desk.review, [card.column], [card.candidates[0].field], logic=name)
            desk.do(actions.decide, desk.review, Request(steward, card.ticket), answers)
            done.append((card.column, name))
        desk.do(
            actions.decide,
            desk.review,
            desk.request(steward, f"{desk.review.source.id}:1.0.0.a"),
            answers_of(desk.review, [0], logic=name),
        )
        return done

    with ThreadPoolExecutor(len(names)) as pool:
        results.put([answer for done in pool.map(work, names) for answer in done])
