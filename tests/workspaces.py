"""A small source with scores written by hand, and shorthand for reviewing it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from omopmap.matching.calibrator import Judgement
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Scores, Thresholds
from omopmap.review import actions
from omopmap.review.answers import usual_target
from omopmap.review.draft import build_draft
from omopmap.review.histories import assess
from omopmap.review.ledger.items import Item
from omopmap.review.patterns.series import Series
from omopmap.review.requests import Request, ticket
from omopmap.review.state import Review
from omopmap.schema.catalogue import load_cdm, translate
from omopmap.schema.decision import NOTHING, Answer, Scope, Steward, Target
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.events import counterparts
from omopmap.schema.mapping import Kind
from omopmap.service.drafts import sign
from omopmap.service.reviews import load_review, record
from omopmap.settings import load_settings
from omopmap.store.decisions import save_assessments
from omopmap.store.drafts import save_draft
from omopmap.store.ledgers import load_ledger
from omopmap.store.scores import save_scores
from omopmap.store.sources import add_version, load_version
from omopmap.store.workspace import open_workspace

ONE, TWO, THREE = (Steward(f"steward{n}") for n in (1, 2, 3))
LEAD = Steward("lead", lead=True)

YEAR, GENDER = "person.year_of_birth", "person.gender_source_value"
CONDITION = "condition_occurrence.condition_source_value"
ADMITTED = "visit_occurrence.admitted_from_source_value"
VITALS = ("sbp", "dbp", "pulse", "height", "weight")
BELIEFS = {
    "patient.id": {"person.person_id": 1.0},
    "patient.born": {YEAR: 0.6, "person.birth_datetime": 0.3},
    "patient.sex": {GENDER: 0.6, "person.race_source_value": 0.2},
    "stay.origin": {ADMITTED: 0.5},
    **{f"stay.dx{n}": {CONDITION: 0.6} for n in (1, 2, 3)},
    **{f"stay.dx{n}_date": {"condition_occurrence.condition_start_date": 0.6} for n in (1, 2, 3)},
    **{f"vitals.{name}": {"measurement.value_as_number": 0.6} for name in VITALS},
    "audit.changed_by": {},
    "audit.reason": {"note.note_text": 0.3},
}
"""Each column's likely fields. One with none surely maps to nothing."""


def dictionary_of(names=BELIEFS, **descriptions):
    tables = {}
    for table, name in (name.split(".") for name in names):
        kind = "integer" if table == "vitals" or name.lower() == "born" else "text"
        tables.setdefault(table, []).append(Column(table, name, kind, descriptions.get(name, "")))
    return Dictionary(tuple(Table(name, tuple(columns)) for name, columns in tables.items()))


@dataclass(frozen=True)
class Believer:
    """A matcher that scores by `BELIEFS`, and is unsure of any other column."""

    version: str = "first"

    def score(self, dictionary, cdm):
        count = len(dictionary.columns)
        probability = np.full((count, len(cdm.fields)), 1e-4, np.float32)
        nothing = np.empty(count, np.float32)
        for i, column in enumerate(dictionary.columns):
            beliefs = BELIEFS.get(".".join(column.key), {"note.note_text": 0.5})
            nothing[i] = 1 - max(beliefs.values(), default=0)
            for name, p in beliefs.items():
                probability[i, cdm.index[translate(tuple(name.split(".")), cdm)]] = p
        feeds = np.zeros((len(dictionary.tables), len(cdm.tables)), np.float32)
        np.maximum.at(feeds, np.ix_(dictionary.table_of, cdm.table_of), probability)
        roles = np.full((count, len(ROLES)), 1 / len(ROLES), np.float32)
        vectors = np.eye(64, dtype=np.float32)[np.arange(count) % 64]
        thresholds = Thresholds(proposed=0.4, auto=0.95, settled=0.95, nothing=0.97)
        return Scores(
            dictionary, cdm, self.version, thresholds, probability, nothing, feeds, roles, vectors
        )


def answer_of(review, column, fields=(), by_domain=False, **details):
    """The usual answer for those fields' positions, with `details` on each of its targets."""
    fields = sorted({*fields, *(counterparts(fields, review.cdm) if by_domain else ())})
    targets = [usual_target(review, column, j) for j in fields] or [NOTHING]
    return Answer(frozenset(replace(target, **details) for target in targets), by_domain)


def answers_of(review, columns, fields=(), **details):
    return {i: answer_of(review, i, fields, **details) for i in columns}


class Credulous:
    """A calibrator that takes a stated confidence at its word, and 0.9 where there is none."""

    def judge(self, history):
        stated = np.array([0.9 if e.confidence is None else e.confidence for e in history])
        return Judgement(stated, stated < 0.5)


def new_workspace(home, url=None, **settings):
    url = url or f"sqlite:///{home / 'omopmap.db'}"
    own = {"second_opinions": 0, "check_questions": 0, "files_url": str(home / "files")}
    return open_workspace(replace(load_settings(home), database_url=url, **own | settings))


@dataclass
class Desk:
    """A source under review, spoken of by names. It skips the gates, which are slow to import."""

    workspace: object
    name: str = "clinic"

    def load(self, dictionary=None, cdm="5.4", model="first"):
        """Add a version of the dictionary, and score it."""
        dictionary = dictionary or dictionary_of()
        source, _ = add_version(self.workspace, self.name, dictionary, load_cdm(cdm))
        source = replace(source, scored_at=datetime.now(UTC))
        version = load_version(self.workspace, source, source.version)
        scores = Believer(model).score(version.dictionary, version.cdm)
        save_scores(self.workspace, source, version, scores)
        ledger = load_ledger(self.workspace, source, version)
        review = Review(source, ledger, scores, Series(dictionary))
        save_draft(self.workspace, source, build_draft(review), {}, scored=True)
        return self

    @property
    def review(self):
        return load_review(self.workspace, self.name)

    @property
    def draft(self):
        return build_draft(self.review)

    def column(self, name):
        return self.review.dictionary.index[tuple(name.split("."))]

    def field(self, name):
        return self.review.cdm.index[tuple(name.split("."))]

    def table(self, name):
        return [table.name for table in self.review.dictionary.tables].index(name)

    def request(self, steward=ONE, page=None, **effort):
        return Request(steward, page or ticket(self.review), **effort)

    def decide(self, column, *fields, by=ONE, page=None, confidence=None, **details):
        fields = [self.field(name) for name in fields]
        answers = answers_of(self.review, [self.column(column)], fields, **details)
        self.do(actions.decide, self.review, self.request(by, page, confidence=confidence), answers)

    def constant(self, field, text, by=ONE):
        answer = Answer(frozenset([Target(*field.split("."), Kind.CONSTANT, expression=text)]))
        self.do(
            actions.set_rules,
            self.review,
            self.request(by),
            {Item(Scope.FIELD, self.field(field)): answer},
        )

    def reject(self, column, field, by=ONE, page=None, **effort):
        request = self.request(by, page, **effort)
        self.do(actions.reject, self.review, request, [self.column(column)], [self.field(field)])

    def step(self, table, *feeds, by=ONE, page=None, **options):
        fed = [t for t, own in enumerate(self.review.cdm.tables) if own.name in feeds]
        self.do(
            actions.decide_table,
            self.review,
            self.request(by, page),
            self.table(table),
            fed,
            **options,
        )

    def undo(self, by=ONE):
        """Returns the item that the undone action was about."""
        review, request = self.review, self.request(by)
        self.do(actions.undo, review, request)
        last = actions.last_shown(review, request)
        return last and review.ledger.items.find(last)

    def do(self, act, *arguments, **options):
        """Record what one of `actions` makes of the arguments."""
        if action := act(*arguments, **options):
            record(self.workspace, action)

    def calibrate(self, signed=0):
        review = self.review
        save_assessments(self.workspace, review.source, assess(review.ledger, Credulous(), signed))

    def sign(self, draft=None):
        draft = draft or self.draft
        return sign(self.workspace, self.review.source, draft, LEAD, draft.digest)

    def verdict(self, column):
        return self.review.ledger.verdict(Scope.COLUMN, self.column(column))

    def pairs(self, column):
        return [pair for pair in self.draft.pairs if ".".join(pair.source) == column]

    def mapped(self, column):
        """Each of the column's targets in the draft ("." for nothing), with its status."""
        return {".".join(pair.target): str(pair.status) for pair in self.pairs(column)}

    def is_open(self, column):
        return self.column(column) in self.review.queue
