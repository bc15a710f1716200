"""The three steps of scoring, on NumPy arrays, whichever library runs the network."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from omopmap_models.smat.outline import Outline
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text

Floats = NDArray[np.float32]


class Engine(Protocol):
    def encode(self, texts: Sequence[Text]) -> Floats:
        """Return a vector for each text, as `Smat.encode` does."""

    def relate(self, rows: Floats, outline: Outline[NDArray[Any]]) -> Floats:
        """Add the whole source's structure to its encoded rows, as `Smat.relate` does."""

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        """Score encoded source rows against encoded fields and tables, as `Smat.forward` does."""
