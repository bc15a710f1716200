"""Training the encoder and the ranker.

The ranker must learn how far to trust the encoder on lists that are new to it. So the lists are
split into folds, and each fold is encoded by an encoder that was trained on the other.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from omopmap.coding.candidates import find_candidates
from omopmap.coding.features import CandidatePairs
from omopmap.coding.synonyms import local_names, synonyms
from omopmap.coding.texts import built_in_lexicon
from omopmap.schema.codes import ANY
from omopmap.training.coding.augmentation import mixed_lists, pharmacy_lists
from omopmap.training.coding.encoder import encoder_examples
from omopmap.training.coding.lists import ConceptPool, LabelledCodes, invented_lists, real_lists
from omopmap.training.coding.ranker import ComparedList, fit_ranker
from omopmap.vocabulary import Vocabulary, open_vocabulary
from omopmap_models.names.encoder import UPDATES, NameEncoder
from omopmap_models.names.fitting import BATCH, fit_encoder

STEPS = 2000
_TEAM = "amsterdam"
_FOLDS = 2
_SHARE_KNOWN = 0.5


def train_coding(concepts: Path, out: Path, steps: int = STEPS) -> None:
    """Write `out/encoder` and `out/ranker.json`. An encoder that is already there is kept."""
    pool = ConceptPool(concepts / "vocabulary" / "CONCEPT.csv")
    lists = [*real_lists(concepts, _TEAM), *invented_lists(pool)]
    vocabulary, compared = open_vocabulary(pool.write(out / "vocabulary")), list[ComparedList]()

    def trained(lists: Sequence[LabelledCodes], folder: Path, steps: int) -> NameEncoder:
        if not (folder / UPDATES).exists():
            rows = vocabulary.names.rows_of([concept.id for concept in pool.concepts])
            examples = encoder_examples(pool, lists, steps * BATCH)
            fit_encoder(vocabulary.names.vectors(rows), examples).save(folder)
        return NameEncoder(folder / UPDATES)

    trained(lists, out / "encoder", steps)
    for fold in range(_FOLDS):
        seen = [labelled for n, labelled in enumerate(lists) if n % _FOLDS != fold]
        encoder = trained(seen, out / f"fold-{fold}", steps // 2)
        compared += practice(lists[fold::_FOLDS], pool, vocabulary, encoder)
    fit_ranker(compared).save(out / "ranker.json")


def practice(
    lists: Sequence[LabelledCodes], pool: ConceptPool, vocabulary: Vocabulary, encoder: NameEncoder
) -> list[ComparedList]:
    """The lists beside their candidates, with others of every size, mixture and vocabulary."""
    chance, whole = Random(len(lists[0].codes)), built_in_lexicon()
    # The invented lists are the synonyms' source. A new list would find only some of its names.
    some = replace(
        whole, names=synonyms(n for n in local_names() if chance.random() < _SHARE_KNOWN)
    )

    def compare(labelled: LabelledCodes) -> ComparedList:
        texts = list(map((whole if labelled.real else some).read, labelled.codes))
        concepts = vocabulary.concepts({i for ids in labelled.right for i in ids})
        return ComparedList(
            CandidatePairs(texts, find_candidates(texts, vocabulary, ANY, encoder)),
            [[concepts[i] for i in ids] for ids in labelled.right],
            labelled.real,
        )

    lists = [*lists, *pharmacy_lists(pool, chance)]
    mixed = map(compare, mixed_lists(lists, chance))
    thinned = [each.thinned(chance) if chance.random() < 0.5 else each for each in mixed]
    return [*map(compare, lists), *thinned]
