"""Writing a calibrator's folder."""

import hashlib
import json
from pathlib import Path

from omopmap.files import write_atomically
from omopmap.matching.calibrator import SETTINGS
from omopmap_models.powarematch.network import PoWareMatch
from omopmap_models.powarematch.runtime import GRAPH, WEIGHTS
from omopmap_models.powarematch.weights import dump_weights, export_graph


def write_calibrator(
    network: PoWareMatch, out: Path, *, dispute_threshold: float, trained_on: str
) -> None:
    graph = export_graph(network)
    settings = {
        "trained_on": trained_on,
        "dispute_threshold": dispute_threshold,
        "graph_sha256": hashlib.sha256(graph).hexdigest(),
    }
    write_atomically(
        {
            out / WEIGHTS: dump_weights(network),
            out / GRAPH: graph,
            out / SETTINGS: f"{json.dumps(settings, indent=2)}\n".encode(),
        }
    )
