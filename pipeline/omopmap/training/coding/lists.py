"""Code lists with their right concepts: those that real teams mapped, and invented ones."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from omopmap.coding.synonyms import local_names
from omopmap.schema.codes import Code, Concept

_FIRST_INVENTED_ID = 2_000_000_001


@dataclass(frozen=True)
class LabelledCodes:
    name: str
    codes: list[Code]
    right: list[tuple[int, ...]]
    """For each code, the concept ids of which any is right."""
    real: bool = False


def real_lists(folder: Path, team: str) -> list[LabelledCodes]:
    """One team's lists: the files `TEAM_*.csv`, with `code,name,context,concept_ids`."""
    lists = []
    for file in sorted(folder.glob(f"{team}_*.csv")):
        rows = list(csv.DictReader(file.read_text("utf-8").splitlines()))
        codes = [Code(row["code"], row["name"], row["context"]) for row in rows]
        right = [tuple(map(int, row["concept_ids"].split())) for row in rows]
        lists.append(LabelledCodes(file.stem, codes, right, real=True))
    return lists


class ConceptPool:
    """The concepts to train on. It grows by those that invented lists name and it lacks."""

    def __init__(self, file: Path) -> None:
        lines = file.read_text("utf-8").splitlines()
        rows = csv.reader(lines[1:], delimiter="\t", quoting=csv.QUOTE_NONE)
        self.concepts: list[Concept] = []
        self._ids: dict[str, tuple[int, ...]] = {}
        for number, name, domain, vocabulary, concept_class, _, code, *_ in rows:
            self._add(Concept(int(number), name, domain, vocabulary, concept_class, code))

    def named(self, name: str) -> tuple[int, ...]:
        """The ids of the concepts of that name, in any letter case."""
        return self._ids.get(name.lower(), ())

    def ensure(self, name: str, domain: str) -> tuple[int, ...]:
        """The same, after adding a concept if there is none."""
        if not self.named(name):
            number = _FIRST_INVENTED_ID + len(self.concepts)
            self._add(Concept(number, name, domain, "Unknown", "Unknown", str(number)))
        return self.named(name)

    def write(self, folder: Path) -> Path:
        """Write the pool as an Athena download, and return its folder."""
        header = "concept_id concept_name domain_id vocabulary_id concept_class_id concept_code"
        rows = [(*header.split(), "standard_concept", "invalid_reason")] + [
            (str(c.id), c.name, c.domain, c.vocabulary, c.concept_class, c.code, "S", "")
            for c in self.concepts
        ]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "CONCEPT.csv").write_text("".join("\t".join(r) + "\n" for r in rows), "utf-8")
        return folder

    def _add(self, concept: Concept) -> None:
        self.concepts.append(concept)
        self._ids[concept.name.lower()] = (*self.named(concept.name), concept.id)


def invented_lists(pool: ConceptPool) -> Iterator[LabelledCodes]:
    """The model-written lists of local names."""
    for topic, grouped in groupby(local_names(), lambda each: each.topic):
        names = list(grouped)
        codes = [Code(str(n), each.name, each.context) for n, each in enumerate(names)]
        yield LabelledCodes(topic, codes, [pool.ensure(e.concept, e.domain) for e in names])
