"""Nothing is settled unasked on input unlike that which the thresholds were fixed on."""

from dataclasses import replace
from itertools import islice, product
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.known import Known
from omopmap.matching.live import rerank
from omopmap.matching.matcher import Matcher
from omopmap.matching.queue import queue
from omopmap.matching.routing import route
from omopmap.matching.suggestion import suggest
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Dictionary, Table
from omopmap.schema.mapping import Status
from omopmap.training.sources import corpus_sources
from tests.matching.beliefs import CDM, answered, field, scores_of
from tests.workspaces import dictionary_of

SURE = {"audit.changed_by": {}, "patient.key": {"person.person_id": 0.999}}
LIKELY = {"note.note_text": 0.9}


def names(count):
    return (f"item_{a}{b}" for a, b in islice(product(ascii_lowercase, repeat=2), count))


def unmapped(table, columns):
    return {f"{table}.{name}": {} for name in columns}


def settled(scores, known=None):
    """The open columns with an `auto` row. No other may have left the queue."""
    known = known or Known()
    live = rerank(scores, known)
    auto = {pair.source for pair in route(live, known) if pair.status is Status.AUTO}
    handled = {*queue(live, known), *known.columns}
    assert {c.key for i, c in enumerate(scores.dictionary.columns) if i not in handled} <= auto
    return {".".join(column) for column in auto}


@pytest.mark.parametrize(
    "unlike",
    [
        pytest.param(unmapped("wide", names(101)), id="a wide table"),
        pytest.param(unmapped("form", ["item1", "item2"]), id="numbered columns"),
        pytest.param(unmapped("sheet", ["ab", "dt", "v"]), id="names with no words"),
        pytest.param(unmapped("kaynti", ["potilas", "alkupaiva"]), id="another language"),
        pytest.param(unmapped("приём", ["notes"]), id="a table in another script"),
        pytest.param(unmapped("patient", ["пол"]), id="a column in another script"),
    ],
)
def test_unlike_columns_stay_open_and_the_rest_are_settled(unlike):
    assert settled(scores_of(SURE | unlike)) == set(SURE)


@pytest.mark.parametrize(
    "beliefs",
    [
        pytest.param({f"all.{name[-3:]}": own for name, own in SURE.items()}, id="one table"),
        pytest.param(SURE | {f"{table}.notes": {} for table in names(69)}, id="many tables"),
        pytest.param(SURE | {f"{t}.{c}": {} for t in names(9) for c in names(90)}, id="large"),
    ],
)
def test_an_unlike_source_is_only_proposed(beliefs):
    scores = scores_of(beliefs)
    assert settled(scores) == set()
    assert [(p.target_column, p.status) for p in suggest(scores).mapping] == [
        ("person_id", Status.PROPOSED)
    ]


def test_a_table_at_the_limit_is_settled():
    assert len(settled(scores_of(SURE | unmapped("wide", names(100))))) == 102


def test_a_cdm_with_other_fields_settles_nothing():
    *usual, last = CDM.tables
    own = replace(last, fields=(*last.fields[:-1], replace(last.fields[-1], name="site_code")))
    assert settled(replace(scores_of(SURE), cdm=replace(CDM, tables=(*usual, own)))) == set()


@pytest.mark.parametrize(("answer", "wanted"), [("note.note_text", True), ("", False)])
def test_answers_that_all_map_to_nothing_stop_the_settling(answer, wanted):
    scores = scores_of({f"log.{name}": LIKELY for name in names(5)} | SURE)
    assert ("audit.changed_by" in settled(scores, answered(*[answer] * 5))) == wanted


def test_clearing_one_tables_unmapped_columns_does_not_settle_the_rest_of_it():
    beliefs = {f"{table}.{name}": LIKELY for table in ("log", "note") for name in names(8)}
    scores = scores_of({"log.rest": {"note.note_date": 0.01}} | beliefs | SURE)
    answers = [frozenset()] * 8 + [frozenset({field("note.note_text")})] * 8
    auto = settled(scores, Known(dict(enumerate(answers, 1))))
    assert "audit.changed_by" in auto
    assert "log.rest" not in auto


def test_a_pair_that_only_answers_made_sure_is_proposed():
    live = rerank(scores_of(SURE | {"patient.key": {"person.person_id": 0.3}}), Known())
    live.probability[1, field("person.person_id")] = 0.999
    assert [pair.status for pair in route(live, Known())] == [Status.AUTO, Status.PROPOSED]


@given(st.integers(1, 130))
def test_a_table_that_a_person_ruled_out_leaves_the_queue_whatever_its_shape(width):
    scores = scores_of({f"log.v{n}": LIKELY for n in range(width)})
    assert len(settled(scores, Known(tables={0: frozenset()}))) == width


def test_a_stored_grid_obeys_the_rule_before_and_during_review(desk):
    desk.load(dictionary_of(["audit.changed_by", "audit.reason"]))
    assert desk.is_open("audit.changed_by")
    desk.decide("audit.reason")
    assert (desk.draft.progress.auto, desk.draft.open) == (0, (("audit", "changed_by"),))


def test_a_real_dictionary_without_its_table_names_settles_nothing(data):
    [seer] = (s for s in corpus_sources(data / "corpus") if s.name == "seer_medicare")
    columns = {c.name: replace(c, table="seer") for c in seer.dictionary.columns}
    scores = Matcher().score(Dictionary((Table("seer", tuple(columns.values())),)), load_cdm())
    assert (scores.nothing >= scores.thresholds.nothing).any()
    assert settled(scores) == set()
