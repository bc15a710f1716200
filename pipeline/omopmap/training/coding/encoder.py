"""The examples that the codes' encoder is trained on."""

from collections.abc import Iterable, Sequence
from random import Random

from omopmap.coding.drugs import ingredients
from omopmap.coding.texts import CodeLexicon, built_in_lexicon
from omopmap.schema.codes import Code
from omopmap.training.coding.augmentation import drug_codes, laboratory_codes, reworded
from omopmap.training.coding.lists import ConceptPool, LabelledCodes
from omopmap_models.names.fitting import NameExample

_MOST_RIGHT = 6
"""A code with more right concepts than this is too vague to learn from."""


def encoder_examples(
    pool: ConceptPool, lists: Sequence[LabelledCodes], count: int
) -> list[NameExample]:
    """`count` examples, each kind with its share. Names go by their place in the pool."""
    # With the synonyms, each invented code would come with its answer.
    chance, lexicon = Random(0), CodeLexicon(built_in_lexicon().phrases)
    places = {concept.id: i for i, concept in enumerate(pool.concepts)}

    def examples(lists: Iterable[LabelledCodes]) -> list[NameExample]:
        return [
            NameExample(lexicon.read(code).sentence, tuple(places[i] for i in ids))
            for labelled in lists
            for code, ids in zip(labelled.codes, labelled.right, strict=True)
            if len(ids) <= _MOST_RIGHT
        ]

    # Most of the pool is dose forms, which `drug_codes` covers.
    others = [c for c in pool.concepts if c.concept_class != "Clinical Drug Form"]
    own = LabelledCodes(
        "own names",
        [Code("", concept.name) for concept in others],
        [pool.named(concept.name) for concept in others],
    )
    invented, drugs = [x for x in lists if not x.real], list(ingredients().values())
    kinds = [
        (0.14, examples(labelled for labelled in lists if labelled.real)),
        (0.40, examples(invented)),
        (0.10, examples(_reworded(labelled, chance) for labelled in invented)),
        (0.12, examples([_reworded(own, chance)])),
        (0.14, examples(laboratory_codes(pool, chance) for _ in range(8))),
        (0.10, examples(drug_codes(pool, chance, drugs, "stated", 0.5) for _ in range(12))),
    ]
    return [e for share, kind in kinds for e in chance.choices(kind, k=round(share * count))]


def _reworded(labelled: LabelledCodes, chance: Random) -> LabelledCodes:
    codes = [Code("", reworded(code.name, chance), code.context) for code in labelled.codes]
    return LabelledCodes(labelled.name, codes, labelled.right)
