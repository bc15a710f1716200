"""The language model through the commands, the DAG's tasks and the Python API."""

import json
import shutil
from pathlib import Path

import numpy as np

import omopmap
from omopmap.schema.decision import Steward
from omopmap.service import mapping
from omopmap.service.drafts import publish
from omopmap.service.reviews import load_review
from omopmap.service.status import locate_files
from tests.language_model.mock import KEY, answering
from tests.workspaces import BELIEFS, GENDER, YEAR, Believer


def everything_in(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())


def test_suggest_sends_just_what_prompts_showed_and_keeps_none_of_the_models_text(cli, server):
    code, printed = cli("prompts dictionary.csv --out asked")
    shown = Path("asked/requests.jsonl").read_bytes().splitlines()
    assert (code, server.requests) == (0, [])
    assert f"{len(shown)}, of {sum(map(len, shown)):,} bytes" in printed
    rows = omopmap.read_mapping("mapping.csv", "dictionary.csv").rows
    right = {f"{row['source_table']}.{row['source_column']}": {} for row in rows}
    for row in (row for row in rows if row["target_column"]):
        column = f"{row['source_table']}.{row['source_column']}"
        right[column][f"{row['target_table']}.{row['target_column']}"] = 0.9
    server.respond = answering(right, about=f"=HYPERLINK(<script>) {KEY}")
    code, printed = cli("suggest dictionary.csv --out out")
    assert (code, [request.body for request in server.requests]) == (0, shown)
    assert "mock answered 68 of 68 columns" in printed
    assert "the language model finds it likely" in Path("out/candidates.csv").read_text()
    assert "answered 68 of 68" in Path("out/report.html").read_text()
    assert not any(text.encode() in everything_in("..") for text in (KEY, "HYPERLINK"))
    assert "answered 68 of 68" in omopmap.suggest("dictionary.csv").notes[-1]
    printed = cli("prompts dictionary.csv --out asked")[1]
    assert ("Requests to send: 0," in printed, "without OMOPMAP_LLM_URL" in printed) == (True, True)


def test_prompts_needs_no_server_and_takes_a_workspaces_source(
    cli, configure, desk, tmp_path_factory
):
    out = tmp_path_factory.mktemp("asked")
    code, printed = cli(f"prompts --source clinic --out {out}")
    assert (code, "until OMOPMAP_LLM_URL is set" in printed) == (0, True)
    assert "empty until OMOPMAP_LLM_MODEL is set" in printed
    assert 'Table "vitals"' in (out / "requests.txt").read_text()
    assert cli("prompts --out asked")[0] == 2


def test_prompts_shows_nothing_for_a_source_that_a_run_would_not_ask_about(
    desk, server, cli, monkeypatch, tmp_path, tmp_path_factory
):
    monkeypatch.setattr(mapping.champion, "load_matcher", lambda *arguments: Believer())
    preview = f"prompts --source clinic --out {tmp_path_factory.mktemp('asked')}"
    assert "Requests to send: 4," in cli(preview)[1]
    cli("run clinic")
    shutil.rmtree(tmp_path / "cache" / "language-model")
    assert "Requests to send: 0," in cli(preview)[1]
    assert (cli("run clinic")[0], len(server.requests)) == (0, 4)


def test_up_says_where_dictionaries_go_and_refuses_a_bad_setting(
    cli, server, configure, monkeypatch
):
    def serving(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("omopmap.launcher.servers.serving", serving)
    assert f"sent to mock at {server.url}/v1/chat/completions" in cli("up")[1]
    configure(url="127.0.0.1:8000")
    code, printed = cli("up")
    assert (code, "Set OMOPMAP_LLM_URL" in printed, "Starting" in printed) == (2, True, False)


def test_a_workspace_carries_on_fills_in_later_and_records_it(
    desk, server, configure, cli, monkeypatch, caplog, tmp_path
):
    workspace, working = desk.workspace, server.respond
    monkeypatch.setattr(mapping.champion, "load_matcher", lambda *arguments: Believer())
    desk.decide("patient.born", YEAR)
    own = load_review(workspace, "clinic").scores
    assert mapping.stale_sources(workspace, "first") == ["clinic"]

    server.respond = lambda request: request.reply(status=500)
    assert mapping.map_sources(workspace, ["clinic"], "1").stopped == ()
    assert "HTTP 500" in caplog.text
    assert "has yet to answer" in cli("status")[1]
    assert "HTTP 500" in cli("status clinic")[1]
    assert np.array_equal(load_review(workspace, "clinic").scores.probability, own.probability)
    assert mapping.stale_sources(workspace, "first") == ["clinic"]

    server.respond = working
    assert "mock answered 17 of 17 columns" in cli("run clinic")[1]
    assert mapping.stale_sources(workspace, "first") == []
    review = load_review(workspace, "clinic")
    assert review.scores.opinions[2][own.cdm.index[tuple(GENDER.split("."))]] == 60
    assert desk.draft.progress.reviewed == 1
    assert "17 of 17" in omopmap.open_workspace().run("clinic").notes[0]

    publish(workspace, "clinic", Steward("lead", lead=True), desk.draft.digest)
    manifest = json.loads(Path(locate_files(workspace, "clinic", 1), "manifest.json").read_text())
    counts = {"columns": len(BELIEFS), "answered": len(BELIEFS)}
    assert manifest["language_model"] == {"model": "mock", **counts, "weight": 1, "problems": []}
    assert KEY.encode() not in everything_in(tmp_path)

    configure(url="")
    assert mapping.stale_sources(workspace, "first") == ["clinic"]
    assert mapping.run_source(workspace, "clinic").language_model is None
