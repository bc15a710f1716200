from random import Random

import numpy as np

from omopmap.matching.lexicon import Lexicon
from omopmap.training.paper.augmentation import with_nouns, with_synonyms
from omopmap.training.paper.pairs import Sentences
from omopmap_models.smat.tokens import Text


def test_a_name_gains_the_nouns_that_it_lacks_last_first():
    description = " the patient was given a new drug on this date by a doctor."
    assert with_nouns([Text(" rx - date", description), Text(" a", "")]) == [
        Text(" rx - date doctor drug patient", description),
        Text(" a", ""),
    ]


def test_synonyms_reword_both_sides_of_matches_and_nothing_else():
    lexicon = Lexicon({"drug": "drug", "dt": "date", "date": "date"}, {"drug": ("medicine",)})
    text = Text(" dt", " drug date, drugs")
    matches = np.array([[False, True], [False, False]])
    random = Random(0)

    drawn = [
        with_synonyms(Sentences([text] * 2, [text] * 2), matches, lexicon, random)
        for _ in range(300)
    ]

    ways = {Text(n, f" {d} date, drugs") for n in (" dt", " date") for d in ("drug", "medicine")}
    assert {s.columns[0] for s in drawn} == {s.fields[1] for s in drawn} == ways
    assert {s.columns[1] for s in drawn} == {s.fields[0] for s in drawn} == {text}
