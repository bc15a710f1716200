"""Check questions decide between a language model and a matcher that disagree."""

import csv
import re
from pathlib import Path

import pytest

from omopmap.matching.language_model import checks
from omopmap.matching.language_model.checks import check_prompts, check_score
from omopmap.schema.catalogue import load_cdm
from tests.language_model.mock import answering
from tests.language_model.test_asking import run, sent
from tests.matching.beliefs import field, scores_of

with Path(checks.__file__).with_suffix(".csv").open() as file:
    KNOWN = {f"{r['table']}.{r['column']}": r["right"].split()[0] for r in csv.DictReader(file)}
PASSING = {column: {} if right == "nothing" else {right: 0.9} for column, right in KNOWN.items()}
CHECKED = ["verstrekking", "LBRS10"]

PERSON, VISIT, DAY = (
    f"measurement.{name}" for name in ("person_id", "visit_occurrence_id", "measurement_date")
)
MISREAD = scores_of({"lab.key": {PERSON: 0.9}, "lab.day": {DAY: 0.9}})
CORRECTING = {"lab.key": {VISIT: 0.9}, "lab.day": {DAY: 0.9}}


def test_a_model_that_passes_them_corrects_the_matcher_and_is_checked_once(server):
    server.respond = answering(CORRECTING | PASSING)
    scores = run(MISREAD)
    assert (scores.consultation.weight, scores.best(1)[0, 0]) == (1, field(VISIT))
    assert sent(server) == ["lab", *CHECKED]
    assert (run(MISREAD).model, sent(server)) == (scores.model, [])


def test_a_model_that_fails_them_does_not(server):
    server.respond = answering(CORRECTING)
    scores = run(MISREAD)
    assert (scores.consultation.weight, scores.best(1)[0, 0]) == (0, field(PERSON))


def test_they_give_weight_where_the_matcher_is_sure_of_nothing(server):
    server.respond = answering(CORRECTING | PASSING)
    assert run(scores_of({"lab.key": {}, "lab.day": {}})).consultation.weight == 1


@pytest.mark.parametrize(("key", "day", "weight"), [(PERSON, DAY, 1), (DAY, PERSON, 0)])
def test_they_are_not_asked_after_agreement_or_nonsense(server, key, day, weight):
    server.respond = answering({"lab.key": {key: 0.9}, "lab.day": {day: 0.9}} | PASSING)
    assert (run(MISREAD).consultation.weight, sent(server)) == (weight, ["lab"])


def test_they_count_against_the_limit_and_a_later_run_asks_them(server, configure):
    server.respond = answering(CORRECTING | PASSING)
    configure(requests=2)
    part = run(MISREAD)
    assert (part.model.endswith(".partial"), len(sent(server))) == (True, 2)
    assert "check questions have no answer yet" in str(part.consultation)
    assert (run(MISREAD).consultation.weight, len(sent(server))) == (1, 1)


@pytest.mark.parametrize("version", ["5.3", "5.4"])
def test_the_known_answers_pass_and_no_shortlist_gives_one_away(version):
    cdm = load_cdm(version)
    position = {f"{f.table}.{f.name}": j for j, f in enumerate(cdm.fields)}
    right = [{position[name]: 90 for name in own} for own in PASSING.values()]
    assert check_score(dict(enumerate(right)), cdm) == 1
    text = "\n".join(prompt.text for prompt in check_prompts(cdm))
    shortlists = [line.split() for line in re.findall("shortlist: (.*)", text)]
    for copied in zip(*shortlists, strict=True):
        assert check_score({i: {position[name]: 90} for i, name in enumerate(copied)}, cdm) == 0


def test_prompts_shows_them_as_they_are_sent(cli, server):
    assert cli("prompts dictionary.csv --out asked")[0] == 0
    server.respond = answering(CORRECTING | PASSING)
    run(MISREAD)
    shown = Path("asked/checks.jsonl").read_bytes().splitlines()
    assert [request.body for request in server.requests[1:]] == shown
