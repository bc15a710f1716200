"""MLflow runs. Whatever is logged twice is kept once, so that a task can be run again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omopmap.registry.versions import ModelVersion, Registry
from omopmap.training.registry.pyfunc import package


@dataclass(frozen=True)
class Run:
    registry: Registry
    id: str

    def log_parameters(self, parameters: Mapping[str, object]) -> None:
        with self.registry.client() as client:
            for name, value in parameters.items():
                client.log_param(self.id, name, value)

    def log_measures(self, measures: Mapping[str, float], step: int) -> None:
        """Log metrics. NaN, which stands for nothing to measure, is left out."""
        with self.registry.client() as client:
            from mlflow.entities import Metric

            # A fixed time makes a retry harmless: MLflow drops repeats of a name, step and time.
            time = client.get_run(self.id).info.start_time
            known = ((name, value) for name, value in measures.items() if isfinite(value))
            client.log_batch(self.id, [Metric(name, value, time, step) for name, value in known])

    def log_loss(self, step: int, loss: float) -> None:
        """Log a step's loss once. A step repeated after an interruption keeps its first value."""
        with self.registry.client() as client:
            logged = {point.step for point in client.get_metric_history(self.id, "loss")}
        if step not in logged:
            self.log_measures({"loss": loss}, step)

    def log_text(self, path: str, text: str) -> None:
        with self.registry.transferring() as client:
            client.log_text(self.id, text, path)

    def log_figure(self, path: str, figure: Any) -> None:
        with self.registry.transferring() as client:
            client.log_figure(self.id, figure, path)

    def register(self, job: str, folder: Path) -> ModelVersion:
        """Upload `folder` as a pyfunc model. It gets its number only when it is all there."""
        kind = self.registry.kind
        with self.registry.client() as client, TemporaryDirectory() as temporary:
            packaged = package(kind, folder, Path(temporary))
            if not self.registry.made_by(job):
                self._upload(packaged)
            location = f"{client.get_run(self.id).info.artifact_uri}/model"
        return self.registry.add(job, self.id, location, kind.digest(folder))

    def _upload(self, packaged: Path) -> None:
        # One at a time: `log_artifacts` fails if another worker has just made a folder.
        with self.registry.transferring() as client:
            for file in filter(Path.is_file, sorted(packaged.rglob("*"))):
                place = "model" / file.parent.relative_to(packaged)
                client.log_artifact(self.id, str(file), place.as_posix())


@contextmanager
def running(registry: Registry, name: str) -> Iterator[Run]:
    """Open the named run, creating it if need be, and mark it finished or failed at the end."""
    with registry.locked(), registry.client() as client:
        if not (experiment := client.get_experiment_by_name(registry.name)):
            artifacts = registry.workspace.files.locate(f"mlflow/{registry.kind}")
            experiment = client.get_experiment(client.create_experiment(registry.name, artifacts))
        # MLflow keeps a deleted experiment's name taken.
        elif experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        found = client.search_runs([experiment.experiment_id], f"run_name = '{name}'")
        mlflow_run = (
            found[0] if found else client.create_run(experiment.experiment_id, run_name=name)
        )
        run = Run(registry, mlflow_run.info.run_id)
        client.update_run(run.id, "RUNNING")
    status = "FAILED"
    try:
        yield run
        status = "FINISHED"
    finally:
        with registry.client() as client:
            client.set_terminated(run.id, status)


def run_of(registry: Registry, version: ModelVersion) -> Run | None:
    """The run that made `version`, or None if someone deleted it in MLflow's UI."""
    with registry.client() as client:
        active = version.run and client.get_run(version.run).info.lifecycle_stage == "active"
    return Run(registry, version.run) if active else None
