"""What a matcher must beat. Each gives a (columns, fields) grid of similarities."""

from dataclasses import replace
from functools import cache

import numpy as np
from rapidfuzz import fuzz, process

from omopmap.matching.lexicon import split_name
from omopmap.matching.scores import Floats
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap_models.smat.config import DEFAULT
from omopmap_models.smat.network import Smat, best_device
from omopmap_models.smat.tokens import Text
from omopmap_models.smat.torch_engine import TorchEngine


def _text(attribute: Column | Field) -> Text:
    return Text(" ".join(split_name(f"{attribute.table} {attribute.name}")), attribute.description)


def string_similarity(dictionary: Dictionary, cdm: Cdm) -> Floats:
    """Of the words of `table column` and `table field`, in any order."""
    columns = [_text(column).name for column in dictionary.columns]
    fields = [_text(field).name for field in cdm.fields]
    return np.asarray(process.cdist(columns, fields, scorer=fuzz.token_sort_ratio), np.float32)


@cache
def _untrained() -> TorchEngine:
    return TorchEngine(Smat.pretrained(replace(DEFAULT, units=0)).to(best_device()))


@cache
def _unit_vectors(attributes: tuple[Column | Field, ...]) -> Floats:
    vectors = _untrained().encode([_text(attribute) for attribute in attributes])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def untrained_embedding(dictionary: Dictionary, cdm: Cdm) -> Floats:
    """Cosine of names and descriptions, by the encoder as the hub has it."""
    return _unit_vectors(dictionary.columns) @ _unit_vectors(cdm.fields).T


BASELINES = {"string similarity": string_similarity, "untrained embedding": untrained_embedding}
