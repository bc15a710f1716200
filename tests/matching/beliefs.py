"""Scores written by hand, so that tests do not depend on a model's weights."""

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Scores, Thresholds
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table

CDM = load_cdm()


def field(name):
    return CDM.index[tuple(name.split("."))]


def target(name):
    return [table.name for table in CDM.tables].index(name)


def scores_of(beliefs):
    """`beliefs` gives, for each `table.column`, the probability of some `table.field`s."""
    names = [name.split(".") for name in beliefs]
    dictionary = Dictionary(
        tuple(
            Table(table, tuple(Column(*name) for name in names if name[0] == table))
            for table in dict.fromkeys(table for table, _ in names)
        )
    )
    probability = np.full((len(names), len(CDM.fields)), 1e-5, np.float32)
    for row, own in zip(probability, beliefs.values(), strict=True):
        row[[field(name) for name in own]] = list(own.values())
    return Scores(
        dictionary,
        CDM,
        "by hand",
        Thresholds(proposed=0.25, auto=0.92, settled=0.9, nothing=0.97),
        probability,
        1 - probability.max(axis=1),
        np.full((len(dictionary.tables), len(CDM.tables)), 0.3, np.float32),
        np.zeros((len(names), len(ROLES)), np.float32),
        np.eye(len(names), dtype=np.float32),
    )


def answered(*answers, **more):
    """The first columns are settled, each on the fields that its string names."""
    return Known({i: frozenset(map(field, a.split())) for i, a in enumerate(answers)}, **more)
