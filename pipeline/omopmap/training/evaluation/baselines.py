"""The baselines that a matcher must beat. Each gives a (columns, fields) grid of similarities."""

from functools import cache

import numpy as np
from rapidfuzz import fuzz, process

from omopmap.matching.lexicon import split_name
from omopmap.matching.model import BUNDLED, WEIGHTS, Model, read_graphs
from omopmap.matching.scores import Floats
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap_models.smat.graphs import pretrained_weights, trained_weights
from omopmap_models.smat.onnx_engine import OnnxEngine
from omopmap_models.smat.tokens import Text


def _text(attribute: Column | Field) -> Text:
    return Text(" ".join(split_name(f"{attribute.table} {attribute.name}")), attribute.description)


def string_similarity(dictionary: Dictionary, cdm: Cdm) -> Floats:
    """Fuzzy similarity of the words in `table column` and `table field`, in any order."""
    columns = [_text(column).name for column in dictionary.columns]
    fields = [_text(field).name for field in cdm.fields]
    return np.asarray(process.cdist(columns, fields, scorer=fuzz.token_sort_ratio), np.float32)


@cache
def _untrained() -> tuple[OnnxEngine, int]:
    """The bundled network with the hub's encoder put back, and the width of that encoder."""
    config, graphs = Model.load(BUNDLED).config, read_graphs(BUNDLED)
    assert graphs is not None
    weights = trained_weights(BUNDLED / WEIGHTS) | pretrained_weights(config.encoder)
    return OnnxEngine(config, graphs, weights), weights["traits.weight"].shape[1]


@cache
def _unit_vectors(attributes: tuple[Column | Field, ...]) -> Floats:
    engine, width = _untrained()
    # A vector begins with the encoder's mean state. The rest comes from trained layers.
    vectors = engine.encode([_text(attribute) for attribute in attributes])[:, :width]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def untrained_embedding(dictionary: Dictionary, cdm: Cdm) -> Floats:
    """Cosine of names and descriptions, by the encoder as the hub has it."""
    return _unit_vectors(dictionary.columns) @ _unit_vectors(cdm.fields).T


BASELINES = {"string similarity": string_similarity, "untrained embedding": untrained_embedding}
