"""The matcher: a dictionary and a CDM in, calibrated scores out."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from omopmap.files import write_atomically
from omopmap.hashing import digest
from omopmap.matching.cache import CachedEngine, cache_folder, damaged_cache
from omopmap.matching.evidence import gather_evidence
from omopmap.matching.features import feature_names
from omopmap.matching.lexicon import Lexicon, load_lexicon
from omopmap.matching.model import BUNDLED, WEIGHTS, Model
from omopmap.matching.scores import Scores
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap_models.smat.engine import Engine
from omopmap_models.smat.hub import encoder_folder
from omopmap_models.smat.tokens import Tokeniser

if TYPE_CHECKING:
    from omopmap_models.smat.network import Smat

_SCORING = 1
"""Raise this when a change to the texts or the features gives a model other scores."""
_GRAPHS = 1
"""Raise this when the network's code changes what the same weights give."""


@dataclass(frozen=True)
class Matcher:
    """A model folder, ready to score. Nothing is read until it is needed."""

    folder: Path = BUNDLED
    torch: bool = False
    """Run on torch, with CUDA when present. ONNX Runtime gives the same scores, and starts
    seconds sooner."""

    @cached_property
    def model(self) -> Model:
        return Model.load(self.folder)

    @cached_property
    def lexicon(self) -> Lexicon:
        return load_lexicon()

    @cached_property
    def version(self) -> str:
        """Names all that the scores depend on: the model's digest, then the lexicon and code."""
        inputs = digest(self.lexicon.digest, feature_names(), _SCORING, _GRAPHS)
        return f"{self.model.digest}-{inputs[:8]}"

    @property
    def families(self) -> frozenset[str]:
        """The families that the model was trained or calibrated on."""
        return frozenset(self.model.trained_on + self.model.calibrated_on)

    def score(self, dictionary: Dictionary, cdm: Cdm) -> Scores:
        evidence = gather_evidence(self.engine, dictionary, cdm, self.lexicon)
        scores = self.model.structure.calibrate(evidence, self.version, self.model.thresholds)
        return replace(scores, live_weights=self.model.live_weights)

    def network(self) -> "Smat":
        from omopmap_models.smat.network import Smat

        network = Smat.pretrained(self.model.config)
        network.load_weights(self.folder / WEIGHTS)
        return network

    @cached_property
    def engine(self) -> Engine:
        if not self.torch:
            return self._onnx_engine()
        from omopmap_models.smat.network import best_device
        from omopmap_models.smat.torch_engine import TorchEngine

        return TorchEngine(self.network().to(best_device()))

    def _onnx_engine(self) -> Engine:
        from omopmap_models.smat.onnx_engine import OnnxEngine

        config = self.model.config
        cache = cache_folder() / digest(_GRAPHS, config, self.model.weights_sha256)
        files = tokenizer, *graphs = [
            cache / n for n in ("tokenizer.json", "encode.onnx", "score.onnx")
        ]
        if not all(file.exists() for file in files):
            from omopmap_models.smat.export import export

            contents = (encoder_folder(config.encoder) / tokenizer.name).read_bytes()
            write_atomically(dict(zip(files, (contents, *export(self.network())), strict=True)))
        try:
            engine = OnnxEngine(Tokeniser(tokenizer, config), *graphs)
        except Exception as error:  # Neither library's errors have a narrower base.
            raise damaged_cache(cache, error) from error
        return CachedEngine(engine, cache / "vectors.sqlite")
