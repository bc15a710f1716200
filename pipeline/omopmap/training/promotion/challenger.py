"""The training stage: what is due, and making a challenger of it. Safe to run twice."""

import json
import shutil
from pathlib import Path

from filelock import FileLock

from omopmap.extras import require_train_extra
from omopmap.hashing import digest
from omopmap.registry.champion import folder_of, resolve
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import (
    CHALLENGER,
    CHAMPION,
    ModelVersion,
    Registry,
    VersionState,
)
from omopmap.store.workspace import Workspace
from omopmap.training.promotion.jobs.calibrator import calibrator_job
from omopmap.training.promotion.jobs.job import Job
from omopmap.training.promotion.jobs.matcher import matcher_job
from omopmap.training.promotion.runs import running

_JOBS = {ModelKind.MATCHER: matcher_job, ModelKind.CALIBRATOR: calibrator_job}


def due(workspace: Workspace) -> list[str]:
    """List the kinds of model that have labels on which no challenger has been trained yet."""
    return [kind.value for kind in ModelKind if _waiting(Registry(workspace, kind), CHAMPION)]


def train(workspace: Workspace, kind: str) -> int | None:
    """Train from the champion; returns the challenger's number, or None if nothing was due."""
    registry = Registry(workspace, ModelKind(kind))
    scratch = workspace.settings.home / "training" / kind
    scratch.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{scratch}.lock"):
        ref = resolve(workspace, kind)
        if not (job := _waiting(registry, ref)):
            return None
        require_train_extra(f"Training the {kind}")
        start(registry)
        version = registry.made_by(job.name) or _fit(registry, job, ref, scratch)
        nominate(registry, version, "omop_train", "Trained on new labels.")
        shutil.rmtree(scratch, ignore_errors=True)
    return version.number


def start(registry: Registry) -> None:
    """Register the bundled model as the first champion, unless there has been one."""
    if registry.started:
        return
    version = _register(registry, registry.kind.bundled)
    with registry.locked():
        if not registry.find(CHAMPION):
            registry.record(version, VersionState.PROMOTED, "omopmap", "The bundled model.")
            registry.set_champions([version.number])
            registry.point(CHAMPION, version)
        registry.mark_started()


def register(registry: Registry, folder: Path) -> ModelVersion:
    """Give a number to a model that was trained elsewhere, or find the one that it has."""
    registry.kind.digest(folder)  # A damaged one is refused before anything is written.
    start(registry)
    return _register(registry, folder)


def nominate(registry: Registry, version: ModelVersion, by: str, reason: str) -> None:
    """Make a new version the challenger, replacing any challenger that is still waiting."""
    with registry.locked():
        if "state" in registry.get(version.number).tags:
            return
        waiting = registry.find(CHALLENGER)
        if waiting and waiting.number != version.number and CHAMPION not in waiting.aliases:
            registry.record(
                waiting, VersionState.REFUSED, by, f"Version {version.number} took its place."
            )
        registry.point(CHALLENGER, version)
        registry.record(version, VersionState.NOMINATED, by, reason)


def _waiting(registry: Registry, champion: str) -> Job | None:
    job = _JOBS[registry.kind](registry.workspace, folder_of(registry, champion))
    made = registry.made_by(job.name) if job and registry.started else None
    return None if made and "state" in made.tags else job


def _register(registry: Registry, folder: Path) -> ModelVersion:
    name = f"folder-{registry.kind.digest(folder)}"
    if made := registry.made_by(name):
        return made
    with running(registry, name) as run:
        return run.register(name, folder)


def _fit(registry: Registry, job: Job, champion: str, scratch: Path) -> ModelVersion:
    origin = {
        "start": registry.kind.digest(folder_of(registry, champion)),
        "data": digest(job.data),
    }
    name = f"train-{digest(job.name, origin)}"
    for abandoned in scratch.glob("*"):
        if abandoned.name != name:
            shutil.rmtree(abandoned)
    with running(registry, name) as run:
        run.log_parameters({**job.parameters, **origin})
        run.log_text("data.json", json.dumps(job.data, indent=1, ensure_ascii=False))
        job.fit(scratch / name / "model", scratch / name / "checkpoint.safetensors", run.log_loss)
        return run.register(job.name, scratch / name / "model")
