"""Where a workspace is and how it behaves, from the environment."""

import os
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from urllib.parse import quote

from omopmap.errors import OmopmapError


@dataclass(frozen=True, slots=True)
class Settings:
    home: Path
    database_url: str = field(repr=False)
    """For SQLAlchemy. It may hold a password."""
    files_url: str = field(repr=False)
    """A folder, or any URL that fsspec can write to."""
    inbox: Path
    """The folder where a dictionary is dropped to become a source."""
    data: Path | None = None
    """The folder of outside data (OMAP, OHDSI's CDM definitions), where there is one."""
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
    """The recipe of a matcher that goes on from the champion."""
    download_from: str = field(default="", repr=False)
    """The host, or mirror, of outside data. Nothing is downloaded while it is empty."""


def load_settings(home: Path | None = None) -> Settings:
    """The environment's settings; `home` stands in for OMOPMAP_HOME."""
    home = _folder(home or os.environ.get("OMOPMAP_HOME") or ".omopmap")
    data = os.environ.get("OMOPMAP_DATA")
    sqlite = f"sqlite:///{quote(str(home))}"
    return Settings(
        home,
        os.environ.get("OMOPMAP_DATABASE_URL") or f"{sqlite}/omopmap.db",
        os.environ.get("OMOPMAP_FILES_URL") or str(home / "files"),
        _folder(os.environ.get("OMOPMAP_INBOX") or home / "inbox"),
        _folder(data) if data else None,
        _share("OMOPMAP_SECOND_OPINIONS"),
        _share("OMOPMAP_CHECK_QUESTIONS"),
        # Not MLFLOW_TRACKING_URI: one set for other work would be sent this site's models.
        mlflow_url=os.environ.get("OMOPMAP_MLFLOW_URL") or f"{sqlite}/mlflow.db",
        always_approve=_always("OMOPMAP_APPROVAL"),
        training_steps=_count("OMOPMAP_TRAINING_STEPS", 300),
        training_rows=_count("OMOPMAP_TRAINING_ROWS", 256),
        training_rate=_share("OMOPMAP_TRAINING_RATE", 5e-5),
        download_from=os.environ.get("OMOPMAP_DOWNLOAD_FROM", "").rstrip("/"),
    )


def _folder(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()


def _share(variable: str, usual: float = 0.1) -> float:
    text = os.environ.get(variable) or str(usual)
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise OmopmapError(f"{variable} is {text!r}. Set it to a share from 0 to 1, such as {usual}.")


def _count(variable: str, usual: int) -> int:
    text = os.environ.get(variable) or str(usual)
    if not text.isdecimal() or not int(text):
        raise OmopmapError(f"{variable} is {text!r}. Set it to a count from 1, such as {usual}.")
    return int(text)


def _always(variable: str) -> bool:
    text = os.environ.get(variable, "")
    if text not in ("", "always"):
        raise OmopmapError(f"{variable} is {text!r}. Set it to `always`, or leave it empty.")
    return bool(text)
