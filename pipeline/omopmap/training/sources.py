"""The labelled sources that models train on and are measured on, and their splits."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.omap import read_omap
from omopmap.schema.catalogue import load_cdm, translate
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.names import Key, key

INVENTED = Path(__file__).with_name("invented")
_REAL_WEIGHT = 3
"""The weight of a real dictionary in training. They are fewer and messier than invented ones."""


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    """Never trained on: settings are chosen, and models calibrated, on these."""
    TEST = "test"
    """Only ever scored, by the benchmark model. The bundled model trains on them."""
    RESERVED = "reserved"
    """Invented, and never used by any model, so that any site can compare two."""


_FAMILIES = {
    Split.TEST: "amsterdamumcdb cdisc cprd mimic premier",
    Split.VALIDATION: """
        cerner finland finngen germany hcup healthverity marketscan optum_claims optum_ehr rinchu
        synthea
        community_surgerydesk community_tenrivers community_plainsmutual hospital_critcare
        hospital_theatres intl_es_primaria
        forms_bowel_cohort forms_fracture_audit forms_pregnancy_survey forms_sleep_clinic
        forms_tropical_fever
    """,
    Split.RESERVED: """
        community_hearthside community_wattlefund hospital_benchlab hospital_countyframe
        hospital_edtrack intl_nl_huisartsnet
    """,
}
_SPLITS = {family: split for split, names in _FAMILIES.items() for family in names.split()}


def split_of(source: LabelledSource) -> Split:
    return _SPLITS.get(source.family, Split.TRAIN)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@cache
def _dictionary(file: Path) -> Dictionary:
    return read_dictionary([file]).dictionary


def _column_key(row: dict[str, str]) -> Key:
    """Return a row's column key as the reader names it: `graft.no` in `graft` becomes `no`."""
    return key(row["table"], row["column"].removeprefix(f"{row['table']}."))


def _answers(dictionary: Dictionary, pairs: Iterable[tuple[Key, Key]]) -> dict[Key, frozenset[Key]]:
    """Map each column to its CDM 5.4 fields. One whose targets 5.4 all lacks is left unknown."""
    cdm = load_cdm()
    targets: dict[Key, list[Key | None]] = {column.key: [] for column in dictionary.columns}
    for column, field in pairs:
        targets[column].append(translate(field, cdm))
    return {
        column: frozenset(filter(None, fields))
        for column, fields in targets.items()
        if any(fields) or not fields
    }


def _model_labelled(folder: Path, weight: float = 1) -> list[LabelledSource]:
    """The sources that `folder`'s index lists: dictionaries with one more column, `maps_to`."""
    sources = []
    for entry in _rows(folder / "index.csv"):
        name = entry["source"]
        dictionary = _dictionary(folder / f"{name}.csv")
        pairs = (
            (_column_key(row), key(*target.split(".")))
            for row in _rows(folder / f"{name}.csv")
            for target in row["maps_to"].split()
        )
        answers = _answers(dictionary, pairs)
        sources.append(
            LabelledSource(name, name, dictionary, answers, invented=True, weight=weight)
        )
    return sources


def invented_sources() -> list[LabelledSource]:
    """The model-written and model-labelled sources that ship with the project."""
    return _model_labelled(INVENTED)


def cdm_as_source() -> LabelledSource:
    """The CDM mapped to itself, which gives every field an example, however rarely it is fed."""
    cdm = load_cdm()
    tables = tuple(
        Table(
            t.name,
            tuple(Column(t.name, f.name, f.type, f.description) for f in t.fields),
            t.description,
        )
        for t in cdm.tables
    )
    answers = {field.key: frozenset([field.key]) for field in cdm.fields}
    return LabelledSource("cdm", "cdm", Dictionary(tables), answers, invented=True)


def corpus_sources(folder: Path) -> list[LabelledSource]:
    """The sources that `folder`'s index lists, as real ETL teams mapped them."""
    sources = []
    for entry in _rows(folder / "index.csv"):
        own = folder / entry["source"]
        dictionary = read_dictionary([own / "dictionary.csv"]).dictionary
        pairs = (
            (key(r["source_table"], r["source_column"]), key(r["target_table"], r["target_column"]))
            for r in _rows(own / "mapping.csv")
        )
        answers = _answers(dictionary, pairs)
        for row in _rows(own / "uncertain_columns.csv"):
            answers.pop(key(row["table"], row["column"]), None)
        source = LabelledSource(entry["source"], entry["family"], dictionary, answers)
        sources.append(replace(source, complete=entry["complete"] == "yes", weight=_REAL_WEIGHT))
    return sources


def all_sources(data: Path | None) -> list[LabelledSource]:
    """The invented sources and the CDM, with the real sources that `data` has."""
    sources = invented_sources()
    if data and (data / "corpus").is_dir():
        sources += corpus_sources(data / "corpus")
    if data and (data / "model_labelled").is_dir():
        sources += _model_labelled(data / "model_labelled", _REAL_WEIGHT)
    if data:
        sources += map(read_omap, sorted(data.glob("omap/*.xlsx")))
    return [*sources, cdm_as_source()]


def choose(sources: Sequence[LabelledSource], names: Iterable[str]) -> list[LabelledSource]:
    """The sources that `names` name. A split stands for those of its sources that are scored."""
    chosen: dict[str, LabelledSource] = {}
    for name in map(str.casefold, names):
        found = [s for s in sources if s.name == name or (split_of(s) == name and _scored(s))]
        if not found:
            raise OmopmapError(
                f"No labelled source or split is called {name!r}. Real sources are read from the "
                "folder that --data or OMOPMAP_DATA names."
            )
        chosen |= {source.name: source for source in found}
    return list(chosen.values())


def _scored(source: LabelledSource) -> bool:
    """Whether a split's results include it. OMAP's and `cprd_gold` repeat other corpus sources."""
    return source.labelled_fields is None and source.name != "cprd_gold"
