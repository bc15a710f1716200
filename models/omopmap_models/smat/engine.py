"""The two steps of scoring, on NumPy arrays, whichever library runs the network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text

Floats = NDArray[np.float32]


class Engine(Protocol):
    def encode(self, texts: Sequence[Text]) -> Floats:
        """Return a vector for each text, as `Smat.encode` does."""

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        """Score encoded source rows against encoded fields and tables, as `Smat.forward` does."""
