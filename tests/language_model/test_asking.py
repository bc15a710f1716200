"""Asking a server that works, and one that fails in each way."""

import asyncio
import json
import logging
import threading
import time

import numpy as np
import pytest

from omopmap.errors import OmopmapError
from omopmap.matching.language_model.consulting import consult
from omopmap.matching.language_model.server import configured_model
from tests.language_model.mock import KEY, answering, asked, completion, mock_server, self_signed
from tests.matching.beliefs import CDM, scores_of
from tests.services import free_port
from tests.workspaces import BELIEFS, Believer, dictionary_of

OWN = Believer().score(dictionary_of(), CDM)
TABLES = ["patient", "stay", "vitals", "audit"]


def run(scores=OWN, **options):
    return consult(scores, configured_model(), **options)


def sent(server):
    """The tables asked about since the last call."""
    tables = [asked(request.body)[0] for request in server.requests]
    server.requests.clear()
    return tables


def stall(request):
    request.server.ended.wait()


def drip(request):
    request.reply(Content_Length=10**6)
    while not request.server.ended.wait(0.05):
        request.wfile.write(b" ")


def test_nothing_is_sent_without_an_address(server, configure):
    configure(url="")
    assert run() is OWN
    assert sent(server) == []


def test_each_table_is_sent_once_with_the_key_and_a_schema(server):
    first = run()
    request = server.requests[0]
    body = json.loads(request.body)
    assert (request.path, request.headers["Authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert (body["model"], body["response_format"]["type"]) == ("mock", "json_schema")
    assert sent(server) == TABLES
    assert str(first.consultation) == "The language model mock answered 17 of 17 columns."
    again = run()
    assert (sent(server), again.model) == ([], first.model)
    assert np.array_equal(again.probability, first.probability)


def test_only_what_changed_is_asked_again(server, configure):
    run()
    sent(server)
    run(Believer().score(dictionary_of([*BELIEFS, "new.id"], sex="M or F"), CDM))
    assert sent(server) == ["patient", "new"]
    configure(key="another", requests=9)
    run()
    assert sent(server) == []
    configure(model="another")
    run()
    assert sent(server) == TABLES


def test_a_damaged_cache_is_filled_again(server, tmp_path):
    first = run()
    next((tmp_path / "cache").rglob("*.json")).write_text('{"answer": [{"1"')
    assert (run().model, len(sent(server))) == (first.model, len(TABLES) + 1)


ECHO = json.dumps({"error": {"message": f"Incorrect API key provided: {KEY}"}}).encode()
DRAFT = json.dumps({"columns": [{"name": "id", "fields": []}]})
FAULTS = {
    "wrong key": (lambda r: r.reply(ECHO, 401), 1, "check OMOPMAP_LLM_KEY"),
    "wrong model": (lambda r: r.reply(ECHO, 404), 1, "OMOPMAP_LLM_MODEL"),
    "no credit": (lambda r: r.reply(ECHO, 402), 1, "no credit"),
    "timed out": (lambda r: r.reply(ECHO, 408), 3, "HTTP 408: its log"),
    "too long": (lambda r: r.reply(ECHO, 400), 4, "context may be too small"),
    "crashed": (lambda r: r.reply(ECHO, 500), 3, "HTTP 500"),
    "busy": (lambda r: r.reply(ECHO, 429, Retry_After=0), 6, "it is busy"),
    "hung up": (lambda r: None, 3, "broke off"),
    "not HTTP": (lambda r: r.wfile.write(ECHO + b"\r\n\r\n"), 3, "broke off"),
    "half a reply": (lambda r: r.reply(b"{", Content_Length=99), 3, "broke off"),
    "a login page": (lambda r: r.reply(b"<html>\xff"), 3, "not a chat completion"),
    "a refusal": (lambda r: r.reply(completion(None)), 4, "had no text"),
    "endless": (lambda r: r.reply(b" " * 3_000_000), 4, "far longer"),
    "cut off": (lambda r: r.reply(completion('{"about"', "length")), 4, "cut off"),
    "cut off while reasoning": (
        lambda r: r.reply(completion(f"So {DRAFT}", "length")),
        4,
        "cut off",
    ),
    "prose": (lambda r: r.reply(completion(f"Sorry, {KEY}.")), 4, "did not give CDM fields"),
    "invented": (answering(dict.fromkeys(BELIEFS, {"a.b": 0.9})), 4, "did not give CDM fields"),  # noqa: RUF024
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_our_own_scores_and_a_later_run_fills_in(server, fault, caplog, tmp_path):
    caplog.set_level(logging.INFO)
    working, (server.respond, requests, cause) = server.respond, FAULTS[fault]
    failed = run()
    assert np.array_equal(failed.probability, OWN.probability)
    assert (failed.thresholds, failed.opinions) == (OWN.thresholds, {})
    assert (len(sent(server)), failed.consultation.answered) == (requests, 0)
    assert cause in str(failed.consultation)
    assert "All have the matcher's own scores" in str(failed.consultation)
    cached = "".join(file.read_text() for file in tmp_path.rglob("*.json"))
    assert KEY not in f"{failed}{configured_model()}{caplog.text}{cached}"
    server.respond = working
    assert run().consultation.answered == len(BELIEFS)


@pytest.mark.parametrize(
    "reply",
    [
        completion(DRAFT + " \n" * 99, "length"),
        completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": DRAFT}]),
    ],
    ids=["padded to the limit", "in parts"],
)
def test_a_whole_answer_is_used_however_it_comes(server, reply):
    server.respond = lambda request: request.reply(reply)
    assert run(scores_of({"patient.id": {}})).consultation.answered == 1


def test_columns_that_a_reply_skipped_are_accounted_for(server):
    server.respond = lambda request: request.reply(completion(DRAFT))
    unlike = {"patient.id": {"note.note_text": 0.99}, "patient.sex": {}}
    said = str(run(scores_of(unlike)).consultation)
    assert ("1 of 2 columns" in said, "skipped or garbled the rest" in said) == (True, True)


def test_nothing_is_paid_for_that_cannot_be_cached(server, tmp_path):
    (tmp_path / "cache").touch()
    failed = run()
    assert np.array_equal(failed.probability, OWN.probability)
    assert (sent(server), "OMOPMAP_CACHE" in str(failed.consultation)) == ([], True)


def test_a_request_that_outlasts_the_run_goes_last_next_time(server, configure):
    working, server.respond = server.respond, stall
    configure(seconds=1)
    run()
    server.respond = working
    configure(seconds=60)
    run()
    assert sent(server) == [*TABLES, "patient"]


def test_a_key_may_be_pasted_with_its_scheme(server, configure):
    configure(key=f"Bearer {KEY}")
    run()
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_server_that_is_down_is_named(configure):
    configure(url=f"http://127.0.0.1:{free_port()}", model="mock")
    assert "could not be reached" in str(run().consultation)


def test_https_to_a_plain_server_is_named(server, configure):
    configure(url=server.url.replace("http", "https"))
    assert "did not take an HTTPS connection" in str(run().consultation)


def test_an_untrusted_certificate_is_named_and_the_remedy_works(configure, tmp_path, monkeypatch):
    certificate = self_signed(tmp_path)
    with mock_server(answering(BELIEFS), certificate) as server:
        configure(url=server.url, model="mock", key=KEY)
        assert ("set SSL_CERT_FILE" in str(run().consultation), sent(server)) == (True, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert run().consultation.answered == len(BELIEFS)


@pytest.mark.parametrize(("respond", "limit"), [(stall, "seconds"), (drip, "timeout")])
def test_a_stalled_server_is_given_up_on_in_time(server, configure, respond, limit):
    server.respond = respond
    configure(**{limit: 1}, parallel=4)
    started = time.monotonic()
    assert f"OMOPMAP_LLM_{limit.upper()}" in str(run().consultation)
    assert time.monotonic() - started < 10


def test_a_busy_server_is_tried_once_more(server):
    working, busy = server.respond, FAULTS["busy"][0]
    server.respond = lambda r: (busy if len(server.requests) % 2 else working)(r)
    assert run().consultation.problems == ()


def test_a_busy_server_is_not_waited_for_when_no_request_is_left(server, configure):
    server.respond = lambda request: request.reply(status=429, Retry_After=60)
    configure(requests=1, seconds=20)
    busy, limit = run().consultation.problems
    assert ("it is busy" in busy, "request limit" in limit) == (True, True)


def test_requests_are_capped_and_later_runs_go_on(server, configure):
    configure(requests=3, parallel=2)
    part = run()
    assert "request limit, 3" in str(part.consultation)
    assert sorted(sent(server)) == sorted(TABLES[:3])
    assert np.array_equal(part.probability[-2:], OWN.probability[-2:])
    assert (run().consultation.problems, sent(server)) == ((), ["audit"])


def test_a_request_that_always_fails_holds_up_no_other_and_rests_when_unattended(server, configure):
    working, refusing = server.respond, FAULTS["too long"][0]
    server.respond = lambda r: (refusing if asked(r.body)[0] == "patient" else working)(r)
    configure(requests=1)
    last = [run(unattended=True) for _ in range(8)][-1]
    assert sent(server) == [*TABLES, "patient", "patient"]
    assert "once a day" in str(last.consultation)
    run()
    assert sent(server) == ["patient"]


def test_requests_go_in_parallel(server, configure):
    together, working = threading.Barrier(4, timeout=20), server.respond
    server.respond = lambda r: (together.wait(), working(r))
    configure(parallel=4)
    assert run().consultation.answered == len(BELIEFS)


def test_no_proxy_or_redirect_takes_a_request_elsewhere(server, monkeypatch):
    with mock_server(server.respond) as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        server.respond = lambda request: request.reply(status=307, Location=elsewhere.url)
        assert "no redirect is followed" in str(run().consultation)
        assert (sent(server), sent(elsewhere)) == (["patient"], [])


def test_it_works_inside_a_notebooks_event_loop(server):
    async def cell():
        return run(scores_of({"patient.id": {}}))

    assert asyncio.run(cell()).consultation.answered == 1


def test_options_add_and_remove_members_of_a_request(server, configure):
    configure(options='{"temperature": null, "seed": 1}')
    run()
    body = json.loads(server.requests[0].body)
    assert ("temperature" in body, body["seed"]) == (False, 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("url", "127.0.0.1:8000/v1"),
        ("url", "http://127.0.0.1:port"),
        ("url", f"http://ann:{KEY}@127.0.0.1/v1"),
        ("url", f"http://127.0.0.1/v1?key={KEY}"),
        ("url", KEY),
        ("model", " "),
        ("key", f"“{KEY}”"),
        ("key", f"{KEY}\nmore"),
        ("options", KEY),
        ("options", "[]"),
        ("options", '{"stream": true}'),
        ("options", '{"temperature": NaN}'),
        ("options", '{"model": "another"}'),
        ("options", '{"messages": null}'),
        ("requests", "0"),
    ],
)
def test_a_bad_setting_is_named_but_no_secret_is_quoted(server, configure, name, value):
    configure(**{name: value})
    with pytest.raises(OmopmapError, match=f"OMOPMAP_LLM_{name.upper()}") as refused:
        configured_model()
    assert KEY not in repr(refused.value)
