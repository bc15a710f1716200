"""One variant on one split of one source."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch

from omopmap.matching.scores import Floats
from omopmap.training.paper.fitting import PaperRecipe, fit
from omopmap.training.paper.measures import best_cut, measure
from omopmap.training.paper.pairs import Parts, Sentences
from omopmap.training.paper.variants import OmapSource, Variant
from omopmap.training.paper.vectors import WordVectors
from omopmap_models.smat.config import PAPER

RECIPES = {
    Variant.PAPER: PaperRecipe(),
    Variant.NO_ATTENTION: PaperRecipe(replace(PAPER, attention=False)),
    Variant.NO_NAME: PaperRecipe(replace(PAPER, name=False)),
    Variant.NO_AUGMENTATION: PaperRecipe(augment=False),
    Variant.NO_FIXED_SHARE: PaperRecipe(positive_share=None),
}


@dataclass(frozen=True, slots=True)
class Trial:
    """The result of one trial. Precision, recall and F1 are measured on the test part."""

    source: OmapSource
    variant: Variant
    seed: int
    epoch: int | None
    threshold: float
    validation_f1: float
    precision: float
    recall: float
    f1: float


def judge(
    source: OmapSource,
    variant: Variant,
    seed: int,
    parts: Parts,
    candidates: Iterable[tuple[int | None, Floats]],
) -> Trial:
    """Choose the epoch and the threshold on the validation part, then score the test part."""
    epoch, logits = max(candidates, key=lambda c: best_cut(c[1], parts.validation).merit)
    threshold = best_cut(logits, parts.validation).threshold
    validation, test = (measure(logits, part, threshold) for part in (parts.validation, parts.test))
    return Trial(source, variant, seed, epoch, threshold, validation.f1, *test)


def smat_trial(
    source: OmapSource,
    variant: Variant,
    seed: int,
    parts: Parts,
    sentences: Sentences,
    word_vectors: WordVectors,
    recipe: PaperRecipe,
) -> Trial:
    torch.manual_seed(seed)
    epochs = fit(word_vectors.network(recipe.config), sentences, parts.train, recipe, seed)
    return judge(source, variant, seed, parts, epochs)
