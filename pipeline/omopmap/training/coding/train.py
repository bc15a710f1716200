"""Training the encoder and the ranker.

The ranker must learn how far to trust the encoder on lists that are new to it. So the lists are
split into folds, and each fold is encoded by an encoder that was trained on the other.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from omopmap.coding.candidates import find_candidates
from omopmap.coding.features import CandidatePairs
from omopmap.coding.texts import built_in_lexicon, read_code
from omopmap.schema.codes import ANY
from omopmap.training.coding.augmentation import mixed_lists, pharmacy_lists
from omopmap.training.coding.encoder import encoder_examples
from omopmap.training.coding.lists import ConceptPool, LabelledCodes, invented_lists, real_lists
from omopmap.training.coding.ranker import ComparedList, fit_ranker
from omopmap.vocabulary import Vocabulary, open_vocabulary
from omopmap_models.names.encoder import GRAPH, NameEncoder
from omopmap_models.names.fitting import NameRecipe, fit_names

_TEAM = "amsterdam"
_FOLDS = 2


def train_coding(concepts: Path, out: Path, recipe: NameRecipe) -> None:
    """Write `out/encoder` and `out/ranker.json`. An encoder that is already there is kept."""
    pool = ConceptPool(concepts / "vocabulary" / "CONCEPT.csv")
    lists = [*real_lists(concepts, _TEAM), *invented_lists(pool)]
    download, compared = pool.write(out / "vocabulary"), list[ComparedList]()
    for fold in range(_FOLDS):
        seen = [labelled for n, labelled in enumerate(lists) if n % _FOLDS != fold]
        encoder = _encoder(pool, seen, out / f"fold-{fold}", recipe)
        vocabulary = open_vocabulary(download, encoder)
        compared += practice(lists[fold::_FOLDS], pool, vocabulary, Random(fold))
    fit_ranker(compared).save(out / "ranker.json")
    _encoder(pool, lists, out / "encoder", recipe)


def practice(
    lists: Sequence[LabelledCodes], pool: ConceptPool, vocabulary: Vocabulary, chance: Random
) -> list[ComparedList]:
    """The lists beside their candidates, with others of every size, mixture and vocabulary."""
    lists = [*lists, *pharmacy_lists(pool, chance)]
    mixed = _compare(list(mixed_lists(lists, chance)), vocabulary)
    thinned = (each.thinned(chance) if chance.random() < 0.5 else each for each in mixed)
    return [*_compare(lists, vocabulary), *thinned]


def _compare(lists: Sequence[LabelledCodes], vocabulary: Vocabulary) -> Iterator[ComparedList]:
    """Find the candidates of each list."""
    for labelled in lists:
        texts = [read_code(code, built_in_lexicon()) for code in labelled.codes]
        concepts = vocabulary.concepts({i for ids in labelled.right for i in ids})
        yield ComparedList(
            CandidatePairs(texts, find_candidates(texts, vocabulary, ANY)),
            [[concepts[i] for i in ids] for ids in labelled.right],
            labelled.real,
        )


def _encoder(
    pool: ConceptPool, lists: Sequence[LabelledCodes], folder: Path, recipe: NameRecipe
) -> NameEncoder:
    if not (folder / GRAPH).exists():
        names = [concept.name for concept in pool.concepts]
        fit_names(names, encoder_examples(pool, lists, Random(recipe.seed)), recipe).save(folder)
    return NameEncoder(folder)
