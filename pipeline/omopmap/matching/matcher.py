"""The matcher: a dictionary and a CDM in, calibrated scores out."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from omopmap.errors import OmopmapError
from omopmap.extras import require_train_extra
from omopmap.hashing import digest
from omopmap.matching.cache import CachedEngine, cache_folder
from omopmap.matching.cues import find_cues
from omopmap.matching.evidence import gather_evidence
from omopmap.matching.features import feature_names
from omopmap.matching.lexicon import Lexicon, load_lexicon
from omopmap.matching.model import BUNDLED, WEIGHTS, Model, read_graphs
from omopmap.matching.scores import Scores
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap_models.smat.engine import Engine
from omopmap_models.smat.graphs import Graphs, pretrained_weights, trained_weights
from omopmap_models.smat.hub import encoder_folder

if TYPE_CHECKING:
    from omopmap_models.smat.network import Smat

_SCORING = 3
"""Raise this when a change to the texts, the network or the features gives a model other scores."""


@dataclass(frozen=True)
class Matcher:
    """A model folder, ready to score. Nothing is read until it is needed."""

    folder: Path = BUNDLED
    torch: bool = False
    """Run on torch, with CUDA when present. The default, ONNX Runtime, gives the same scores."""

    @cached_property
    def model(self) -> Model:
        return Model.load(self.folder)

    @cached_property
    def lexicon(self) -> Lexicon:
        return load_lexicon()

    @cached_property
    def version(self) -> str:
        """An id of all that the scores depend on: the model's digest, the lexicon and the code."""
        inputs = digest(self.lexicon.digest, feature_names(), self.graphs, _SCORING)
        return f"{self.model.digest}-{inputs[:8]}"

    @property
    def families(self) -> frozenset[str]:
        """The families of sources that the model was trained or calibrated on."""
        return frozenset(self.model.trained_on + self.model.calibrated_on)

    def score(self, dictionary: Dictionary, cdm: Cdm) -> Scores:
        evidence = gather_evidence(self.engine, dictionary, cdm, self.lexicon)
        scores = self.model.structure.calibrate(evidence, self.version, self.model.thresholds)
        cues = find_cues(self.engine, evidence, self.lexicon)
        return replace(scores, cues=cues, live_weights=self.model.live_weights)

    def network(self) -> "Smat":
        from omopmap_models.smat.network import Smat

        network = Smat.pretrained(self.model.config)
        network.load_weights(self.folder / WEIGHTS)
        return network

    @cached_property
    def graphs(self) -> Graphs | None:
        """The folder's ONNX graphs, or else the bundled ones if they fit its configuration."""
        if own := read_graphs(self.folder):
            return own
        graphs, config = read_graphs(BUNDLED), Model.load(BUNDLED).config
        # A network of 0.1.0 is the bundled one without the layers that read the whole source.
        first = replace(config, source_layers=0, facts=0)
        if graphs and self.model.config == first:
            return graphs._replace(relate=b"")
        return graphs if self.model.config == config else None

    @cached_property
    def engine(self) -> Engine:
        if self.torch:
            return self._torch_engine()
        engine = self._onnx_engine(self.graphs) if self.graphs else self._torch_engine()
        network = digest(self.model.config, self.model.weights_sha256, self.graphs, _SCORING)
        return CachedEngine(engine, cache_folder() / network / "vectors.sqlite")

    def _onnx_engine(self, graphs: Graphs) -> Engine:
        from omopmap_models.smat.onnx_engine import OnnxEngine

        config = self.model.config
        encoder = encoder_folder(config.encoder)
        try:
            weights = pretrained_weights(config.encoder) | trained_weights(self.folder / WEIGHTS)
            return OnnxEngine(config, graphs, weights)
        except Exception as error:  # The three libraries' errors have no narrower base.
            raise OmopmapError(
                f"The encoder in {encoder} is damaged, or does not fit the model in {self.folder} "
                f"({error}). Delete the encoder, and download or copy it again."
            ) from error

    def _torch_engine(self) -> Engine:
        require_train_extra(f"The model in {self.folder} has no ONNX graphs, so scoring with it")
        from omopmap_models.smat.network import best_device
        from omopmap_models.smat.torch_engine import TorchEngine

        return TorchEngine(self.network().to(best_device()))
