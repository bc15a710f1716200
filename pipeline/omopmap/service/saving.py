"""Saving the results of `suggest` and `export`, with the safeguards of `service.output`."""

from collections.abc import Collection, Mapping
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.exports.outputs import CANDIDATES, CANDIDATES_HEADER, MAPPING
from omopmap.exports.saving import export_files
from omopmap.service.output import Output

_PROJECT = "dbt_project.yml"


def save_suggestion(
    files: Mapping[str, bytes],
    out: Path,
    inputs: Collection[Path | str],
    *,
    known: Path | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a run's files to `out`, and return the copies that were kept of what was there.

    The earlier run's `mapping.csv`, edited or not, may be the `known` mapping of this one. It is
    then kept as a copy. So are all the files of an earlier run that left no record of them.
    """
    mapping, recorded = out / MAPPING, Output(out).written.hashes
    keep = (
        {name for name in files if name not in recorded} if _holds_a_run(out, recorded) else set()
    )
    ours = mapping.is_file() and (MAPPING in recorded or MAPPING in keep)
    if known and ours and known.is_file() and known.read_bytes() == mapping.read_bytes():
        keep.add(MAPPING)
    elif known:
        inputs = [*inputs, known]
    hint = f"To go on from an edited mapping, give --known {mapping}." if ours and not known else ""
    return Output(out, inputs, force, hint).write(files, keep=keep)


def save_export(
    format: str, content: bytes, out: Path, inputs: Collection[Path | str], *, force: bool = False
) -> None:
    """Write an export to `out`. In a dbt project, delete the models that are no longer needed."""
    folder, files = export_files(format, content, out)
    output = Output(folder, inputs, force)
    if folder != out:
        output.write(files)
        return
    recorded = output.written.hashes
    found = {str(path.relative_to(out)) for path in out.rglob("[!.]*") if path.is_file()}
    if out.is_file() or not (force or _PROJECT in recorded or found <= files.keys()):
        raise OmopmapError(
            f"{out} is already there, and may hold edited models. "
            "Give a new or empty folder, a name that ends in .zip, or --force to write into it."
        )
    models = {name for name in found if name.startswith("models/") and name in recorded}
    output.write(files, remove=sorted(models - files.keys()))


def _holds_a_run(out: Path, recorded: Collection[str]) -> bool:
    """Whether `out` holds the output of an earlier `suggest` that has no record of its hashes."""
    candidates = out / CANDIDATES
    if CANDIDATES in recorded or not candidates.is_file():
        return False
    with candidates.open("rb") as file:
        return ",".join(CANDIDATES_HEADER).encode() in file.readline(1000)
