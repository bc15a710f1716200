"""Every `OMOPMAP_` variable, as docs/settings.md describes them.

pydantic takes a tenth of a second to import, so import this inside the function that needs it.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from omopmap.errors import OmopmapError

_PREFIX = "OMOPMAP_"
_Share = Annotated[float, Field(ge=0, le=1, description="a share from 0 to 1, such as {default}")]
_Count = Annotated[int, Field(ge=1, description="a count from 1, such as {default}")]


class Environment(BaseSettings):
    """The variables, without their prefix. A field's description says how to fix a bad value."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Path(".omopmap")
    database_url: str = Field(default="", repr=False)
    files_url: str = Field(default="", repr=False)
    inbox: Path | None = None
    data: Path | None = None
    vocabulary: Path | None = None
    download_from: str = Field(default="", repr=False)

    cache: Path | None = None
    encoders: Path | None = None
    lexicon: Path | None = None

    llm_url: str = Field(default="", repr=False)
    llm_model: str = ""
    llm_key: str = Field(default="", repr=False)
    llm_options: str = Field(default="", repr=False)
    llm_requests: _Count = 300
    llm_seconds: _Count = 1800
    llm_timeout: _Count = 300
    llm_parallel: _Count = 1

    stewards: str = ""
    second_opinions: _Share = 0.1
    check_questions: _Share = 0.1

    # MLFLOW_TRACKING_URI is ignored, so that models never go to a server meant for other work.
    mlflow_url: str = Field(default="", repr=False)
    approval: Literal["always"] | None = Field(
        default=None, description="`always`, or leave it empty"
    )
    training_steps: _Count = 300
    training_rows: _Count = 256
    training_rate: _Share = 5e-5


def read_environment() -> Environment:
    """The variables as they are now. Raises OmopmapError, with a line for each bad one."""
    try:
        return Environment()
    except ValidationError as error:
        faults = (_fault(str(each["loc"][0]), each["input"]) for each in error.errors())
        raise OmopmapError("\n".join(faults)) from None


def _fault(name: str, value: object) -> str:
    about = Environment.model_fields[name]
    wanted = str(about.description).format(default=about.default)
    return f"{_PREFIX}{name.upper()} is {value!r}. Set it to {wanted}."
