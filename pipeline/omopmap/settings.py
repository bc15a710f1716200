"""Where a workspace is and how it behaves, from the environment."""

import os
from dataclasses import dataclass, field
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
    download_from: str = field(default="", repr=False)
    """The host, or mirror, of outside data. Nothing is downloaded while it is empty."""


def load_settings(home: Path | None = None) -> Settings:
    """The environment's settings; `home` stands in for OMOPMAP_HOME."""
    home = _folder(home or os.environ.get("OMOPMAP_HOME") or ".omopmap")
    data = os.environ.get("OMOPMAP_DATA")
    return Settings(
        home,
        os.environ.get("OMOPMAP_DATABASE_URL") or f"sqlite:///{quote(str(home))}/omopmap.db",
        os.environ.get("OMOPMAP_FILES_URL") or str(home / "files"),
        _folder(os.environ.get("OMOPMAP_INBOX") or home / "inbox"),
        _folder(data) if data else None,
        _share("OMOPMAP_SECOND_OPINIONS"),
        _share("OMOPMAP_CHECK_QUESTIONS"),
        download_from=os.environ.get("OMOPMAP_DOWNLOAD_FROM", "").rstrip("/"),
    )


def _folder(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()


def _share(variable: str) -> float:
    text = os.environ.get(variable) or "0.1"
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise OmopmapError(f"{variable} is {text!r}. Set it to a share from 0 to 1, such as 0.1.")
    return float(text)
