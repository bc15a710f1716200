"""Turning off the libraries' telemetry, whatever the environment says.

Importing a package of omopmap does this, so it holds for commands, DAG tasks, the review app and
the processes that they start. It is in the lowest package so that the others can import it.
"""

import os
import sys
import warnings

OPT_OUTS = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",  # Also for transformers and hf-xet.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # MLflow's server would fetch a price list from GitHub.
    "ORT_DISABLE_TELEMETRY": "1",
}


def disable_telemetry() -> None:
    """Set `OPT_OUTS`, and tell the libraries that have read their variables already."""
    if hub := sys.modules.get("huggingface_hub.constants"):
        vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True
    runtime = sys.modules.get("onnxruntime")
    if runtime and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        runtime.disable_telemetry_events()
        warnings.warn(
            "onnxruntime was imported before omopmap, and has started a telemetry sender that "
            "cannot be stopped. Restart Python and import omopmap first, or start it with "
            "ORT_DISABLE_TELEMETRY=1.",
            stacklevel=2,
        )
    os.environ.update(OPT_OUTS)
