"""ONNX Runtime sessions, on graphs that hold no weights of their own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray


def open_session(
    graph: bytes, weights: Mapping[str, NDArray[Any]], threads: int = 0, *, keep_memory: bool = True
) -> onnxruntime.InferenceSession:
    """A CPU session that fills `graph` with the weights that it names. 0 threads is all cores.

    `keep_memory` holds a run's memory for the next, which suits many small runs.
    """
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keep_memory
    # Idle threads would otherwise spin, which makes scoring much slower on a busy machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    flat = [np.ravel(array) for array in weights.values()]
    options.add_external_initializers_from_files_in_memory(
        list(weights), flat, [array.nbytes for array in flat]
    )
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
