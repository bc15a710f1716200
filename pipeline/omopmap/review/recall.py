"""Recall boosting: adding the matcher's pairs for the columns that no one has answered."""

from dataclasses import replace

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.routing import route
from omopmap.matching.scores import Scores
from omopmap.schema.mapping import Pair
from omopmap_models.powarematch.boosting import BoostRule, boost


def boost_recall(scores: Scores, known: Known) -> list[Pair]:
    """The matcher's rows where no person has decided: `proposed`, or `auto` if sure enough.

    Nothing is added to an answered column. Nor is a field of a CDM table that a person said the
    column's table does not feed, unless an answer on one of its columns says otherwise.
    """
    kept, ruled = np.zeros((2, *scores.probability.shape), bool)
    for i, fields in known.columns.items():
        kept[i, list(fields)] = ruled[i] = True
    for i, j in known.rejected:
        ruled[i, j] = True
    source_table, cdm_table = np.array(scores.dictionary.table_of), np.array(scores.cdm.table_of)
    for t, fed in known.tables.items():
        rows = source_table == t
        shown = cdm_table[kept[rows].any(axis=0)]
        ruled[rows] |= ~np.isin(cdm_table, [*fed, *shown])
    added = boost(scores.probability, kept, ruled, BoostRule.UNIFORM, scores.thresholds.proposed)
    return route(replace(scores, probability=scores.probability * added), known)
