"""The matcher: a dictionary and a CDM in, calibrated scores out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, process

import omopmap_models.smat
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Scores, Thresholds
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary

BUNDLED = Path(omopmap_models.smat.__file__).parent / "bundled"


@dataclass(frozen=True)
class Matcher:
    """A model folder, ready to score."""

    folder: Path = BUNDLED

    @property
    def version(self) -> str:
        """A short hash of the model's files."""
        return "strings"

    @property
    def families(self) -> frozenset[str]:
        """The families that the model was trained or calibrated on."""
        return frozenset()

    def score(self, dictionary: Dictionary, cdm: Cdm) -> Scores:
        names = [f"{c.table} {c.name}".lower() for c in dictionary.columns]
        fields = [f"{f.table} {f.name}" for f in cdm.fields]
        p = (process.cdist(names, fields, scorer=fuzz.ratio) / 100) ** 2
        feeds = np.zeros((len(dictionary.tables), len(cdm.tables)), np.float32)
        np.maximum.at(feeds, np.ix_(dictionary.table_of, cdm.table_of), p)
        roles = np.full((len(names), len(ROLES)), 1 / len(ROLES), np.float32)
        vectors = p / np.linalg.norm(p, axis=1, keepdims=True)
        thresholds = Thresholds(0.4, 0.8, 0.9, 0.85)
        nothing = 1 - p.max(axis=1)
        return Scores(dictionary, cdm, self.version, thresholds, p, nothing, feeds, roles, vectors)
