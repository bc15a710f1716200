"""ONNX Runtime sessions, on graphs that hold no weights of their own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray


def open_session(
    graph: bytes, weights: Mapping[str, NDArray[Any]], threads: int = 0
) -> onnxruntime.InferenceSession:
    """A CPU session that fills `graph` with the weights that it names. 0 threads is all cores."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # Idle threads would otherwise spin, which makes scoring much slower on a busy machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    flat = [np.ravel(array) for array in weights.values()]
    options.add_external_initializers_from_files_in_memory(
        list(weights), flat, [array.nbytes for array in flat]
    )
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
