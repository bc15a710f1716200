"""Which vocabulary a column's codes are from."""

import re
from functools import lru_cache

from omopmap.schema.dictionary import Column

# The first pattern that is found decides.
_SIGNS = {
    r"icd ?10 ?pcs": "ICD10PCS",
    r"icd ?10 ?cm": "ICD10CM",
    r"icd ?10 ?gm": "ICD10GM",
    r"icd ?o\b": "ICDO3",
    r"icd ?9.*\b(proc|prcdr)|\b(proc|prcdr).*icd ?9": "ICD9Proc",
    r"icd ?10.*\b(proc|prcdr)|\b(proc|prcdr).*icd ?10": "ICD10PCS",
    r"icd ?9.*icd ?10|icd ?10.*icd ?9|icd ?9 (or )?10": "ICD10CM,ICD9CM",
    r"icd ?9": "ICD9CM",
    r"icd ?10": "ICD10CM,ICD10",
    r"\bicd\b.*\b(proc|prcdr)|\b(proc|prcdr).*\bicd\b": "ICD10PCS,ICD9Proc",
    r"\bicd\b": "ICD10CM,ICD9CM",
    r"\bcim ?10": "CIM10",
    r"snomed|\bsct(id)?\b": "SNOMED",
    r"loinc": "LOINC",
    r"rx ?norm|rxcui": "RxNorm",
    r"\bndc(\b|\d)|national drug code": "NDC",
    r"hcpcs": "HCPCS,CPT4",
    r"\bcpt(\b|\d)": "CPT4,HCPCS",
    r"\bcvx\b": "CVX",
    r"\batc\b": "ATC",
    r"\bopcs": "OPCS4",
    r"\bread ?(code|v2)": "Read",
    r"\bdm ?(\+|and)? ?d\b": "dm+d",
    r"meddra": "MedDRA",
    r"\bucum\b": "UCUM",
    r"\b(ms ?)?drg\b": "DRG",
    r"\bnucc\b": "NUCC",
}

USUAL_VOCABULARIES = {"gender_concept_id": ("Gender",), "unit_concept_id": ("UCUM",)}
"""The default vocabulary of each field whose standard concepts all come from one."""


@lru_cache(maxsize=50_000)
def propose_vocabulary(column: Column) -> str:
    """The `vocabulary` that a column's name, or else its description, points to; or "".

    >>> propose_vocabulary(Column("dx", "dx1", description="Principal diagnosis (ICD-10-CM)"))
    'ICD10CM'
    """
    name, description = (
        re.sub(r"[^a-z0-9+]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:500]).lower())
        for text in (column.name, column.description)
    )
    both = f"{name} {description}"
    # A description tells which ICD a column named `icd_code` holds.
    texts = [both] if "icd" in name and not re.search(r"icd ?\d", name) else [name, both]
    found = (ids for text in texts for sign, ids in _SIGNS.items() if re.search(sign, text))
    return next(found, "")
