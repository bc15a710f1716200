"""Showing what would be sent to a site's language model, without sending it."""

from collections.abc import Sequence
from pathlib import Path

from omopmap.matching.language_model.asking import Interview
from omopmap.matching.language_model.prompts import instructions
from omopmap.matching.language_model.server import configured_model, read_model_settings
from omopmap.matching.scores import Scores
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import Reading
from omopmap.service.inputs import cdm_inputs, model_inputs
from omopmap.service.models import find_matcher
from omopmap.service.output import Output

_EXACT, _READABLE, _CHECKS = "requests.jsonl", "requests.txt", "checks.jsonl"


def preview_files(
    reading: Reading, files: Sequence[str], out: Path, *, cdm: str, model: str, force: bool
) -> list[str]:
    """Write the requests of `suggest` into the folder `out`. Returns a summary of them."""
    scores = find_matcher(model).score(reading.dictionary, read_cdm_definition(cdm))
    return _write(scores, Output(out, (*files, *cdm_inputs(cdm), *model_inputs(model)), force))


def preview_source(name: str, out: Path, *, force: bool) -> list[str]:
    """Write the requests of `run` for a workspace's source. Returns a summary of them."""
    from omopmap.registry.champion import load_matcher
    from omopmap.service.mapping import is_scored
    from omopmap.store.read_only import read_workspace
    from omopmap.store.sources import get_source, load_version

    workspace = read_workspace()
    source = get_source(workspace, name)
    version = load_version(workspace, source, source.version)
    matcher = load_matcher(workspace)
    scores = matcher.score(version.dictionary, version.cdm)
    answered = configured_model() is not None and is_scored(workspace, source, matcher)
    return _write(scores, Output(out, source.locations, force), answered=answered)


def _write(scores: Scores, output: Output, *, answered: bool = False) -> list[str]:
    """`answered` says that a workspace holds every answer, whatever this machine's cache holds."""
    model = read_model_settings()
    interview = Interview(model, scores)
    waiting = [] if answered else interview.waiting(interview.prompts)
    system = instructions(scores.cdm)
    bodies = [model.request(prompt, scores.cdm) for prompt in waiting]
    texts = [
        f"=== The system message of every request ===\n{system}",
        *(f"=== Request {n} ===\n{prompt.text}\n" for n, prompt in enumerate(waiting, 1)),
    ]
    files = {
        _EXACT: b"".join(body + b"\n" for body in bodies),
        _READABLE: "\n".join(texts).encode(errors="replace"),
        _CHECKS: b"".join(model.request(check, scores.cdm) + b"\n" for check in interview.checks),
    }
    output.write(files)
    cautions = []
    if not model.name:
        cautions.append("Their `model` is empty until OMOPMAP_LLM_MODEL is set.")
    if len(waiting) < len(interview.prompts):
        cautions.append("To see the answered ones too, run this without OMOPMAP_LLM_URL.")
    return [
        f"Requests to send: {len(bodies):,}, of {sum(map(len, bodies)):,} bytes in all. "
        f"Already answered: {len(interview.prompts) - len(waiting):,}.",
        f"A run sends the first {model.requests:,} at most, to {model.url}"
        if model.url
        else "No run sends them until OMOPMAP_LLM_URL is set.",
        *cautions,
        f"If its answers are in doubt, the model also gets the invented tables of {_CHECKS}.",
        "Nothing was sent.",
        *(f"Wrote {output.folder / name}" for name in files),
    ]
