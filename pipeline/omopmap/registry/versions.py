"""One model's numbered versions and aliases, in MLflow's registry."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omopmap.errors import OmopmapError, StoreError
from omopmap.files import can_write, write_atomically
from omopmap.hashing import digest
from omopmap.matching.cache import cache_folder
from omopmap.registry.connection import connected
from omopmap.registry.kinds import ModelKind
from omopmap.store.workspace import Workspace

BUNDLED, CHAMPION, CHALLENGER = "bundled", "champion", "challenger"
PACKAGED_FOLDER = "folder"
"""What a model's folder is called under the `data` of its MLflow model."""
_CHAMPIONS_KEPT = 100


class VersionState(StrEnum):
    """What last happened to a version."""

    NOMINATED = "nominated"
    WAITING = "waiting"
    PROMOTED = "promoted"
    REFUSED = "refused"
    ROLLED_BACK = "rolled back"


@dataclass(frozen=True, slots=True)
class ModelVersion:
    number: int
    run: str
    """The MLflow run that made it."""
    location: str
    tags: Mapping[str, str]
    aliases: tuple[str, ...]


@dataclass(frozen=True)
class Registry:
    """One model's entries in MLflow. Nothing is cached, since people move aliases in its UI too."""

    workspace: Workspace
    kind: ModelKind

    @property
    def name(self) -> str:
        """The name in MLflow of both the registered model and its experiment."""
        return f"omopmap-{self.kind}"

    @property
    def started(self) -> bool:
        """Whether a champion was ever registered. It does not import MLflow."""
        return self.workspace.files.exists(self._marker)

    def mark_started(self) -> None:
        self.workspace.files.write({self._marker: b""})

    def client(self) -> AbstractContextManager[Any]:
        return connected(self.workspace.settings)

    @contextmanager
    def transferring(self) -> Iterator[Any]:
        """A client for moving a run's files, which MLflow keeps among the workspace's."""
        with self.workspace.files.explaining(), self.client() as client:
            try:
                yield client
            except ModuleNotFoundError as error:
                raise StoreError(
                    f"MLflow needs the package {error.name} to reach the workspace's files. "
                    "Install it. For s3://, install omopmap[s3]."
                ) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the registry. Hold it briefly: on SQLite it also blocks stewards' decisions."""
        self._model()  # Do the slow part (importing MLflow, making its tables) before locking.
        with self.workspace.database.write(self.name):
            yield

    def versions(self) -> list[ModelVersion]:
        """All the versions, oldest first."""
        model = self._model()
        aliases = model.aliases.items() if model else ()
        with self.client() as client:
            found = client.search_model_versions(f"name = '{self.name}'")
        versions = []
        for own in found:
            number = int(own.version)
            names = tuple(sorted(alias for alias, to in aliases if int(to) == number))
            versions.append(ModelVersion(number, own.run_id, own.source, own.tags, names))
        return sorted(versions, key=lambda version: version.number)

    def find(self, ref: str | int) -> ModelVersion | None:
        """The version with that number or alias."""
        return next((v for v in self.versions() if str(ref) in (str(v.number), *v.aliases)), None)

    def get(self, ref: str | int) -> ModelVersion:
        if not self.started:
            raise OmopmapError(
                f"No {self.kind} is registered yet, so the bundled one is in use. The omop_train "
                "DAG registers a challenger, and so does `omopmap promote FOLDER`."
            )
        if version := self.find(ref):
            return version
        if ref == CHAMPION:
            raise OmopmapError(
                f"MLflow has no champion of {self.name}, though it had one. Check that "
                "OMOPMAP_MLFLOW_URL is the same on every machine, or name a champion with "
                f"`omopmap promote VERSION --kind {self.kind} --force` (VERSION may be `bundled`)."
            )
        what = ref if ref == CHALLENGER else f"version {ref}"
        raise OmopmapError(f"The {self.kind} has no {what}. See `omopmap promote --list`.")

    def made_by(self, job: str) -> ModelVersion | None:
        return next((v for v in self.versions() if v.tags.get("job") == job), None)

    def add(self, job: str, run: str, location: str, digest: str) -> ModelVersion:
        """Register the model that `job` made as a new version, unless it is registered."""
        with self.locked(), self.client() as client:
            if not self._model():
                client.create_registered_model(self.name)
            if made := self.made_by(job):
                return made
            tags = {"job": job, "digest": digest}
            number = int(client.create_model_version(self.name, location, run, tags).version)
        return ModelVersion(number, run, location, tags, ())

    def point(self, alias: str, version: ModelVersion) -> None:
        with self.client() as client:
            client.set_registered_model_alias(self.name, alias, str(version.number))

    def withdraw(self, version: ModelVersion) -> None:
        """Take the `challenger` alias off `version`, if it has it."""
        if CHALLENGER in version.aliases:
            with self.client() as client:
                client.delete_registered_model_alias(self.name, CHALLENGER)

    def record(self, version: ModelVersion, state: VersionState, by: str, reason: str) -> None:
        with self.client() as client:
            for key, text in {"by": by, "reason": reason, "state": state.value}.items():
                client.set_model_version_tag(self.name, str(version.number), key, text)

    def champions(self) -> list[int]:
        """The versions that were promoted and not rolled back, in order."""
        return [int(number) for number in self._model().tags.get("champions", "").split()]

    def set_champions(self, numbers: list[int]) -> None:
        with self.client() as client:
            text = " ".join(map(str, numbers[-_CHAMPIONS_KEPT:]))
            client.set_registered_model_tag(self.name, "champions", text)

    def folder(self, version: ModelVersion) -> Path:
        """Return a version's folder in the local cache, downloading it if missing or damaged."""
        name = digest(version.run, version.location)
        copy = cache_folder() / "models" / name
        if not self._is_whole(copy) and not can_write(copy):
            copy = Path(_temporary_cache().name, name)
        if self._is_whole(copy):
            return copy
        with self.transferring() as client, TemporaryDirectory() as temporary:
            from mlflow import MlflowException
            from mlflow.artifacts import download_artifacts

            location = client.get_model_version_download_uri(self.name, str(version.number))
            try:
                inside = f"{location}/data/{PACKAGED_FOLDER}"
                fetched = download_artifacts(
                    inside, dst_path=temporary, tracking_uri=client.tracking_uri
                )
                self.kind.digest(Path(fetched))
                files = self.kind.copy(Path(fetched), copy)
            except (MlflowException, OmopmapError, OSError) as error:
                self.workspace.files.exists(self._marker)  # It raises if the store is at fault.
                raise OmopmapError(
                    f"Version {version.number} of the {self.kind} is missing or damaged at "
                    f"{location}. Restore it, or go back with "
                    f"`omopmap promote --rollback --kind {self.kind}`."
                ) from error
        write_atomically(files)
        return copy

    def _is_whole(self, folder: Path) -> bool:
        with suppress(OmopmapError):
            return bool(self.kind.digest(folder))
        return False

    @property
    def _marker(self) -> str:
        return f"mlflow/{self.name}.started"

    def _model(self) -> Any:
        with self.client() as client:
            return next(iter(client.search_registered_models(f"name = '{self.name}'")), None)


@cache
def _temporary_cache() -> TemporaryDirectory[str]:
    """Stands in for a read-only cache until the process ends."""
    return TemporaryDirectory(prefix="omopmap-")
