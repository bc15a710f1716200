"""Generates a download with the size and shape of Athena's, for `vocabulary.py`.

Words follow Zipf's law. A third of the concepts are standard drug products, thousands of them for
a common ingredient. Half are non-standard, and most of those map to a standard one. There is a
synonym for every two concepts, and six relationships for each.
"""

import random
from itertools import accumulate, count
from pathlib import Path

COMMON = """of in and with to for by left right acute chronic disorder due blood lower upper injury
fracture open closed skin neoplasm joint artery approach device test level pain infection primary
malignant structure muscle nerve bone finding history other without initial encounter procedure
excision repair antibody syndrome disease lesion wound cell tissue heart kidney liver lung"""
SYLLABLES = """ab ac ad al am an ar ba ben bro car ce chlo ci co cor cy da de di do en er fe flu ga
gli he hy id im ke la le li lo ma me mi mo my na ne ni no ol om os pa pe phe pi pro ra re ri ro sa
se si so ta te thi ti to tra tri ul va ve vi xa zo"""
ENDINGS = "al ic itis osis oma ectomy ase in ia ous ar ary gen plasty cyte um"
DRUG_ENDINGS = "ine ol ide ate mab pril cillin statin azole one mycin vir"
FORMS = [
    *["Oral Tablet"] * 6,
    *["Injectable Solution", "Oral Capsule"] * 2,
    *("Oral Solution", "Extended Release Oral Tablet", "Topical Cream", "Prefilled Syringe"),
]
PROPERTIES = ["Mass/volume", "Moles/volume", "Presence", "Units/volume", "Titer", "#/volume"]
SPECIMENS = ["Serum or Plasma"] * 4 + ["Blood", "Urine", "Cerebral spinal fluid", "Body fluid"]
STRENGTHS = [0.1, 0.5, 1, 2, 2.5, 5, 10, 20, 25, 40, 50, 75, 100, 125, 200, 250, 500, 1000]
# Each kind's share of all concepts, domain, vocabulary and class.
STANDARD = [
    (0.0002, "Unit", "UCUM", "Unit"),
    (0.006, "Drug", "RxNorm", "Ingredient"),
    (0.008, "Drug", "RxNorm", "Clinical Drug Form"),
    (0.025, "Drug", "RxNorm", "Clinical Drug"),
    (0.09, "Drug", "RxNorm Extension", "Branded Drug"),
    (0.08, "Drug", "RxNorm Extension", "Branded Drug Box"),
    (0.13, "Drug", "RxNorm Extension", "Marketed Product"),
    (0.02, "Measurement", "LOINC", "Lab Test"),
    (0.028, "Condition", "SNOMED", "Disorder"),
    (0.012, "Procedure", "SNOMED", "Procedure"),
    (0.03, "Procedure", "ICD10PCS", "ICD10PCS"),
    (0.025, "Observation", "SNOMED", "Clinical Finding"),
    (0.0318, "Device", "SNOMED", "Physical Object"),
    (0.007, "Meas Value", "LOINC", "Answer"),
    (0.007, "Spec Anatomic Site", "SNOMED", "Body Structure"),
]
OTHERS = [
    (0.2, "Drug", "NDC", "11-digit NDC"),
    (0.1, "Drug", "dm+d", "AMP"),
    (0.08, "Condition", "ICD10CM", "ICD10 code"),
    (0.06, "Observation", "Read", "Read"),
    (0.06, "Procedure", "SNOMED", "Procedure"),
]
HEADERS = {
    "CONCEPT": "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept "
    "concept_code valid_start_date valid_end_date invalid_reason",
    "CONCEPT_RELATIONSHIP": "concept_id_1 concept_id_2 relationship_id valid_start_date "
    "valid_end_date invalid_reason",
    "CONCEPT_SYNONYM": "concept_id concept_synonym_name language_concept_id",
}
VALID = "19700101\t20991231\t"


class Names:
    """Makes up names."""

    def __init__(self, concepts):
        self.random = random.Random(0)
        self.words = self.zipf(COMMON.split() + self.coined(concepts // 20, ENDINGS), 1)
        self.ingredients = self.coined(concepts * 6 // 1000 + 1, DRUG_ENDINGS)
        self.drugs, self.unlisted = self.zipf(self.ingredients, 30), iter(self.ingredients)
        self.brands = self.zipf(self.coined(concepts // 60 + 1, "ex on ra ix"), 100)

    def coined(self, many, endings):
        words, syllables, endings = {}, SYLLABLES.split(), endings.split()
        while len(words) < many:
            parts = self.random.choices(syllables, k=self.random.randint(1, 3))
            words["".join(parts) + self.random.choice(endings)] = None
        return list(words)

    def zipf(self, words, offset):
        weights = list(accumulate(1 / (rank + offset) for rank in range(len(words))))
        return lambda k=1: " ".join(self.random.choices(words, cum_weights=weights, k=k))

    def standard(self, domain, kind):
        pick = self.random.choice
        if kind == "Ingredient":
            return next(self.unlisted)
        if domain == "Drug":
            return self.drug(kind)
        if kind == "Lab Test":
            method = pick(["", f" by {self.words()}"])
            return (
                f"{self.words(pick([1, 2, 3]))} [{pick(PROPERTIES)}] in {pick(SPECIMENS)}{method}"
            )
        size = pick([7, 9, 11]) if kind == "ICD10PCS" else pick([2, 3, 4, 5, 6, 8])
        return self.words(size).capitalize()

    def drug(self, kind):
        pick = self.random.choice
        dosed = kind != "Clinical Drug Form"
        parts = [
            self.drugs() + f" {pick(STRENGTHS)} {pick(['MG', 'MG', 'MG/ML'])}" * dosed
            for _ in range(pick([1, 1, 1, 2, 3]))
        ]
        name = f"{' / '.join(parts)} {pick(FORMS)}"
        if not kind.startswith("Clinical"):
            name += f" [{self.brands().title()}]"
        if kind in ("Branded Drug Box", "Marketed Product"):
            name += f" Box of {pick([10, 14, 20, 28, 30, 60, 100])}"
        return name + f" by {self.brands().title()}" * (kind == "Marketed Product")

    def reworded(self, name):
        """Another name for the same thing: a word is replaced, and one is added."""
        words = name.split()
        words[self.random.randrange(len(words) // 2, len(words))] = self.words()
        return " ".join([*words, self.words()])[:255]


def generate(folder: Path, concepts: int) -> None:
    """Write CONCEPT.csv, CONCEPT_RELATIONSHIP.csv and CONCEPT_SYNONYM.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    names, numbers, standard = Names(concepts), count(1), {}
    draw = names.random
    files = [(folder / f"{name}.csv").open("w") for name in HEADERS]
    for file, header in zip(files, HEADERS.values(), strict=True):
        print(*header.split(), sep="\t", file=file)
    concept, relationship, synonym = (file.write for file in files)

    def relate(first, second, forward, backward):
        relationship(f"{first}\t{second}\t{forward}\t{VALID}\n")
        relationship(f"{second}\t{first}\t{backward}\t{VALID}\n")

    for kind in STANDARD + OTHERS:
        share, domain, vocabulary, concept_class = kind
        for _ in range(round(share * concepts)):
            # Athena's files are in no order of id.
            number = next(numbers) * 7_654_321 % 46_000_003
            known = standard.setdefault(domain, [])
            if kind in STANDARD:
                name, target, flag = names.standard(domain, concept_class), number, "S"
                known.append((number, name))
            else:
                # Some concepts have hundreds of others that map to them.
                target, name = known[int(len(known) * draw.random() ** 3)]
                name, flag = names.reworded(name), ""
            code = f"{number:011}" if vocabulary == "NDC" else f"{vocabulary[0]}{number}"
            concept(
                f"{number}\t{name}\t{domain}\t{vocabulary}\t{concept_class}\t{flag}\t{code}\t"
                f"{VALID}\n"
            )
            if flag or draw.random() < 0.8:
                relate(number, target, "Maps to", "Mapped from")
            for _ in range(2):
                relate(number, draw.choice(known)[0], "Is a", "Subsumes")
            for _ in range(0 if domain == "Drug" else draw.choices([1, 2], [61, 39])[0]):
                synonym(f"{number}\t{names.reworded(name)}\t4180186\n")
    for file in files:
        file.close()
