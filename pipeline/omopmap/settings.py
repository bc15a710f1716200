"""Where a workspace is and how it behaves, from the environment."""

from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from urllib.parse import quote


@dataclass(frozen=True, slots=True)
class Settings:
    """The variables that a workspace uses, with the defaults that depend on its home."""

    home: Path
    database_url: str = field(repr=False)
    """For SQLAlchemy. It may hold a password."""
    files_url: str = field(repr=False)
    """A folder, or any URL that fsspec can write to."""
    inbox: Path
    """The folder where a dictionary is dropped to become a source."""
    data: Path | None = None
    """The folder of external data (OMAP, OHDSI's CDM definitions), where there is one."""
    second_opinions: float = 0.1
    """The share of columns that two stewards answer."""
    check_questions: float = 0.1
    """The share of a steward's cards whose answer a lead has already settled."""
    _: KW_ONLY
    mlflow_url: str = field(repr=False)
    """MLflow's database or server. It may hold a password."""
    always_approve: bool
    """Whether a person approves even the challengers that pass the gate on real sources."""
    training_steps: int
    training_rows: int
    training_rate: float
    """These three set how the matcher is retrained."""
    download_from: str = field(default="", repr=False)
    """The host, or mirror, of external data. Nothing is downloaded while it is empty."""
    vocabulary: Path | None = None
    """The Athena download that a build uses unless it is given another."""


def load_settings(home: Path | None = None) -> Settings:
    """The settings that the environment gives. `home` overrides OMOPMAP_HOME."""
    from omopmap.environment import read_environment

    given = read_environment()
    home = _absolute(home or given.home)
    sqlite = f"sqlite:///{quote(str(home))}"
    return Settings(
        home,
        given.database_url or f"{sqlite}/omopmap.db",
        given.files_url or str(home / "files"),
        _absolute(given.inbox or home / "inbox"),
        given.data and _absolute(given.data),
        given.second_opinions,
        given.check_questions,
        mlflow_url=given.mlflow_url or f"{sqlite}/mlflow.db",
        always_approve=given.approval == "always",
        training_steps=given.training_steps,
        training_rows=given.training_rows,
        training_rate=given.training_rate,
        download_from=given.download_from.rstrip("/"),
        vocabulary=given.vocabulary and _absolute(given.vocabulary),
    )


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()
