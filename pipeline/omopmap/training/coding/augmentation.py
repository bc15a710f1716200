"""Local names made from concepts' own, as laboratories, pharmacies and clinicians write them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

from omopmap.coding.drugs import Ingredient, ingredients, wordings
from omopmap.coding.texts import abbreviations
from omopmap.schema.codes import Code
from omopmap.training.coding.lists import ConceptPool, LabelledCodes

_TEST = re.compile(r"(.+?)(?: \[(.+)\])? (?:in|of) (.+?)(?: by (.+?))?(?: --(.+))?")
_SPECIMENS = {
    "serum or plasma": ["serum", "plasma", "blood", "blood", "", ""],
    "serum": ["serum", "blood", "blood", "", ""],
    "platelet poor plasma": ["plasma", "blood", "blood", ""],
    "serum, plasma or blood": ["serum", "blood"],
    "blood": ["blood", "blood", "whole blood", ""],
    "arterial blood": ["arterial", "ABG", "arterial blood", "blood gas"],
    "venous blood": ["venous", "VBG", "venous blood"],
    "urine sediment": ["urine", "urine microscopy"],
    "24 hour urine": ["24h urine", "urine 24 hr", "24-hour urine"],
    "cerebral spinal fluid": ["CSF", "cerebrospinal fluid", "spinal fluid"],
    "body fluid": ["body fluid", "fluid", "other fluid", "drain fluid"],
    "peritoneal fluid": ["peritoneal fluid", "ascites", "ascitic fluid"],
    "pleural fluid": ["pleural fluid", "pleural"],
    "synovial fluid": ["synovial fluid", "joint fluid", "joint aspirate"],
    "stool": ["stool", "faeces"],
    "specimen": ["", "other"],
}
_UNITS = {
    "Mass/volume": ["mg/dL", "g/dL", "g/L", "mg/L", "ug/mL", "ng/mL", "pg/mL", "ug/dL", "µg/l"],
    "Moles/volume": ["mmol/L", "umol/L", "nmol/L", "mEq/L", "pmol/l"],
    "#/volume": ["10^9/L", "/uL", "10*3/uL", "K/uL", "cells/mm3"],
    "#/area": ["/hpf", "/lpf"],
    "Enzymatic activity/volume": ["U/L", "IU/L"],
    "Units/volume": ["IU/mL", "U/mL", "mIU/L", "kU/L"],
    "Mass/time": ["mg/24h", "g/day"],
    "Moles/time": ["mmol/24h", "mEq/day"],
    "Partial pressure": ["mmHg", "kPa"],
    "Mass Ratio": ["mg/g", "ratio"],
    "Titer": ["titer"],
}
_FORMS = {
    "oral tablet": ["tab", "tablet", "tabs", "PO", "oral"],
    "oral capsule": ["cap", "capsule", "caps"],
    "oral solution": ["liquid", "oral soln", "syrup", "elixir", "oral liquid"],
    "oral suspension": ["susp", "oral susp", "suspension"],
    "injectable solution": ["inj", "IV", "vial", "injection", "infusion", "amp"],
    "injection": ["inj", "IV", "vial", "injection"],
    "extended release oral tablet": ["ER tab", "XR", "SR", "XL", "MR tablet"],
    "extended release oral capsule": ["ER cap", "XR capsule", "SR caps"],
    "topical cream": ["cream", "crm"],
    "topical ointment": ["oint", "ointment"],
    "ophthalmic solution": ["eye drops", "ophth soln"],
    "rectal suppository": ["supp", "suppository", "PR"],
    "inhalation solution": ["neb", "nebuliser solution", "inh soln"],
    "transdermal system": ["patch"],
}
_SALTS = ("HCl", "sodium", "hydrochloride", "sulfate", "acetate", "maleate", "tartrate")
_STRENGTHS = ("0.5mg", "1 g", "2 mg", "5mg", "10 mg", "20mg", "40 MG", "100mg", "500 mg", "1%")
_NOISE = ("NOS", "(old)", "unspecified", "#1", "2", "- other", "(new)", "result", "?", "*NF*")
_SIZES = (1, 1, 1, 1, 2, 2, 3, 4, 6, 10, 20, 50) * 20
_FILLERS = frozenset(("of", "the", "in", "by", "on", "to", "and", "with", "for", "or"))


def reworded(name: str, chance: Random) -> str:
    """A name turned around, abbreviated, clipped, misspelt or padded, each now and then."""
    head, of, tail = name.partition(" of ")
    if of and chance.random() < 0.6:
        name = f"{tail} {head}" if chance.random() < 0.7 else f"{head}, {tail}"
    parts, found = name.lower().split(), []
    while parts:
        size = next((n for n in (4, 3, 2) if " ".join(parts[:n]) in _short_forms()), 1)
        term, parts = " ".join(parts[:size]), parts[size:]
        if term in _short_forms() and chance.random() < 0.5:
            found.append(chance.choice(_short_forms()[term]))
        elif term not in _FILLERS or chance.random() < 0.5:
            found.append(_worn(term, chance))
    if chance.random() < 0.1:
        found.append(chance.choice(_NOISE))
    return " ".join(found) or name


def _worn(word: str, chance: Random) -> str:
    if len(word) < 6 or chance.random() < 0.82:
        return word
    at = chance.randrange(2, len(word) - 1)
    return chance.choice([word[: max(at, 4)], word[: max(at, 4)], word[:at] + word[at + 1 :]])


@cache
def _short_forms() -> dict[str, list[str]]:
    forms = defaultdict(list)
    for short, term in abbreviations().items():
        if short != term:
            forms[term].append(short)
    return dict(forms)


def laboratory_codes(pool: ConceptPool, chance: Random) -> LabelledCodes:
    """A local code for each LOINC-like name. What it leaves unsaid is the simplest test's."""
    tests = [
        (concept, match)
        for concept in sorted(pool.concepts, key=lambda concept: len(concept.name))
        if (match := _TEST.fullmatch(concept.name)) and (match[2] or "/100 " in match[1])
    ]
    simplest: dict[tuple[str, ...], str] = {}
    codes, right = list[Code](), []
    for concept, match in tests:
        analyte, quantity, system, method, timing = match.groups("")
        plain = simplest.setdefault((analyte, quantity, system, timing), concept.name)
        analyte, fraction, _ = analyte.partition("/100 ")
        unit = chance.choice(["%"] if fraction else _UNITS.get(quantity, [""]))
        unit *= chance.random() < 0.6
        specimen = chance.choice(_SPECIMENS.get(system.lower(), [system]))
        method *= chance.random() < (0.2 if plain == concept.name else 0.7)
        name = reworded(f"{analyte.replace('.', ' ')} {method} {timing}", chance)
        if specimen and chance.random() < 0.45:
            name = chance.choice(
                [f"{name}, {specimen}", f"{specimen} {name}", f"{name} ({specimen})"]
            )
            specimen *= chance.random() < 0.4
        codes.append(Code(str(len(codes)), name, ", ".join(filter(None, [specimen, unit]))))
        right.append(pool.named(concept.name if method else plain))
    return LabelledCodes("laboratory tests", codes, right)


def drug_codes(
    pool: ConceptPool, chance: Random, drugs: Sequence[Ingredient], habit: str, detail: float
) -> LabelledCodes:
    """A pharmacy's list, of which the share `detail` gives a dose form or a strength.

    The `habit` maps each to its `ingredient`, to its dose `form`, or to what it has `stated`.
    """
    codes, right = list[Code](), []
    for drug in (drug for drug in drugs if drug.forms):
        form = chance.choices(drug.forms, [3**-n for n in range(len(drug.forms))])[0]
        said = chance.choice(_FORMS.get(form, [form])) * (chance.random() < detail)
        strength = chance.choice(_STRENGTHS) * (chance.random() < detail * 0.8)
        name = " ".join(filter(None, [_drug_name(drug, chance), strength, said]))
        with_form = habit == "form" or (habit == "stated" and said)
        names = [f"{drug.name} {wording}" for wording in wordings(form)]
        if ids := sum(map(pool.named, names if with_form else [drug.name]), ()):
            codes.append(Code(str(len(codes)), name))
            right.append(ids)
    return LabelledCodes(f"drugs by {habit}", codes, right)


def _drug_name(drug: Ingredient, chance: Random) -> str:
    name, other = drug.name.replace(" / ", "-"), chance.choice(drug.other_names or [drug.name])
    salted = f"{name} {chance.choice(_SALTS)}"
    return chance.choices([name, other, f"{name} ({other})", salted], [5, 3, 1, 1])[0]


def mixed_lists(lists: Sequence[LabelledCodes], chance: Random) -> Iterator[LabelledCodes]:
    """Short lists, and lists of several subjects, drawn from `lists`."""
    for size in _SIZES:
        subjects = chance.sample(lists, min(chance.choice([1, 2, 3, 8]), len(lists)))
        drawn = [(x, chance.randrange(len(x.codes))) for x in chance.choices(subjects, k=size)]
        yield LabelledCodes("mixed", [x.codes[i] for x, i in drawn], [x.right[i] for x, i in drawn])


def pharmacy_lists(pool: ConceptPool, chance: Random) -> Iterator[LabelledCodes]:
    """Drug lists of several habits, each with and without details."""
    drugs = list(ingredients().values())
    for habit in ("ingredient", "stated", "stated", "stated", "form", "form"):
        for detail in (0.1, 0.8):
            listed = drug_codes(pool, chance, chance.sample(drugs, len(drugs) // 4), habit, detail)
            if listed.codes:
                yield listed
