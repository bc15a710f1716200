"""The `best` variant: extra trees over the matcher's scores and the training pairs' labels."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from omopmap.matching.scores import Floats
from omopmap.training.paper.features import PairFeatures
from omopmap.training.paper.pairs import Part

_FOLDS = 20


def best_logits(evidence: PairFeatures, train: Part, seed: int) -> Floats:
    """Return (columns, fields) logits. Each training pair's features hide its own fold's labels."""
    fold = np.random.default_rng(seed).integers(_FOLDS, size=train.pairs.shape)
    grid = evidence.features(train)
    for hidden in (train.pairs & (fold == f) for f in range(_FOLDS)):
        grid[hidden] = evidence.features(Part(*(mask & ~hidden for mask in train)))[hidden]
    trees = ExtraTreesClassifier(200, min_samples_leaf=2, random_state=seed)
    trees.fit(grid[train.pairs], train.matches[train.pairs])
    p = trees.predict_proba(grid.reshape(-1, grid.shape[-1]))[:, 1].clip(1e-3, 1 - 1e-3)
    return np.asarray(np.log(p / (1 - p)).reshape(train.pairs.shape), np.float32)
