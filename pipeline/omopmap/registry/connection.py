"""Reaching MLflow, which takes seconds to import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from omopmap.errors import StoreError
from omopmap.matching.cache import cache_folder
from omopmap.settings import Settings
from omopmap_models.telemetry import OPT_OUTS

_ENVIRONMENT = {
    # Otherwise MLflow copies files of the working directory into models.
    "MLFLOW_UV_AUTO_DETECT": "false",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",  # A task's process may end without flushing.
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def connected(settings: Settings) -> Iterator[Any]:
    """Yield an `MlflowClient`, turning failures into StoreErrors. Import MLflow only inside."""
    os.environ.update(OPT_OUTS | _ENVIRONMENT)  # Some are read as MLflow is imported.
    # A run's plots make a font cache, which would otherwise go in the user's home folder.
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
    from mlflow import MlflowClient, MlflowException

    try:
        yield MlflowClient(settings.mlflow_url, settings.mlflow_url)
    except (MlflowException, SQLAlchemyError) as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(
            f"MLflow failed: {cause} Check that its database or server (OMOPMAP_MLFLOW_URL) can be "
            "reached and written, then try again."
        ) from None
