"""Whether a download is whole. A file cut at a row's end shows only against the other files."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from omopmap.errors import Fault, InputError
from omopmap.vocabulary.athena.file import AGAIN

_STANDARD = (pc.field("standard_concept") == "S") & pc.field("invalid_reason").is_null()
_MOST_UNKNOWN = 0.05
"""The share of the concepts in other files that CONCEPT.csv may lack. Real downloads lack a few."""
_MOST_UNMAPPED = 0.01


class Completeness:
    """Collects the ids in each table as it is read, to compare them afterwards."""

    def __init__(self) -> None:
        self._ids: dict[str, list[NDArray[np.int64]]] = defaultdict(list)

    def add(self, table: str, rows: pa.Table) -> None:
        """Take note of a block of a table."""
        found = {}
        if table == "concept":
            found["listed"] = rows["concept_id"]
            found["standard"] = rows.filter(_STANDARD)["concept_id"]
            found["nameless"] = rows.filter(pc.field("concept_name") == "")["concept_id"]
        elif table == "concept_relationship":
            maps = rows.filter(pc.field("relationship_id") == "Maps to")
            own = maps.filter(pc.field("concept_id_1") == pc.field("concept_id_2"))
            found = {"mapped": maps["concept_id_1"], "self-mapped": own["concept_id_1"]}
        elif table == "concept_synonym":
            found["synonyms"] = rows["concept_id"]
        elif table == "concept_cpt4":
            found["cpt4"] = rows["concept_id"]
        for kind, ids in found.items():
            self._ids[kind].append(ids.to_numpy())

    def notes(self, concept_file: str, tables: Container[str]) -> Iterator[str]:
        """What the download lacks. Raises InputError if CONCEPT.csv cannot be trusted."""
        listed, cpt4 = self._sorted("listed"), self._sorted("cpt4")
        used = self._sorted("mapped", "synonyms")
        used = used[np.diff(used, prepend=-1) != 0]
        unknown = _without(_without(used, listed), cpt4)
        lacks = f"lacks {len(unknown):,} of the {len(used):,} concepts that the other files name"
        problem = ""
        if not len(listed):
            problem = "It has no concepts, only a header."
        elif len(repeated := listed[1:][np.diff(listed) == 0]):
            problem = f"It lists concept {repeated[0]} more than once."
        elif len(unknown) > _MOST_UNKNOWN * len(used):
            problem = f"It is cut short, or is from another download: it {lacks}."
        if problem:
            raise InputError([Fault(concept_file, problem, AGAIN)])
        if len(unknown):
            yield f"CONCEPT.csv {lacks}, such as {unknown[0]}. It may be cut short."
        if waiting := len(_without(cpt4, listed)):
            yield (
                f"{waiting:,} CPT4 concepts are left out, since they have no names yet. To add "
                "them, run cpt.sh or cpt.bat in the download, with a UMLS key."
            )
        if nameless := len(self._sorted("nameless")):
            yield f"{nameless:,} concepts have no name. If they are CPT4's, run cpt.sh again."
        yield from self._on_relationships(listed, "concept_relationship" in tables)

    def _on_relationships(self, listed: NDArray[np.int64], present: bool) -> Iterator[str]:
        standard, mapped = self._sorted("standard"), self._sorted("self-mapped")
        unmapped = len(_without(standard, mapped))
        if not len(standard):
            yield "The vocabulary has no valid standard concept, so it has none to offer."
        others = np.count_nonzero(listed) - len(standard)
        if others > 0 and not len(self._sorted("mapped")):
            lack = "no `Maps to` rows in" if present else "no"
            yield (
                f"The vocabulary has {lack} CONCEPT_RELATIONSHIP.csv, so its {others:,} "
                "non-standard and retired concepts lead to no standard concept."
            )
        elif len(mapped) and unmapped > _MOST_UNMAPPED * len(standard):
            yield (
                f"CONCEPT_RELATIONSHIP.csv may be cut short: Athena maps each standard concept to "
                f"itself, and {unmapped:,} of {len(standard):,} have no such row."
            )

    def _sorted(self, *kinds: str) -> NDArray[np.int64]:
        blocks = (block for kind in kinds for block in self._ids[kind])
        return np.sort(np.concatenate([np.empty(0, np.int64), *blocks]))


def _without(ids: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ids that are not among the sorted `others`. It is many times as fast as `np.isin`."""
    return np.compress(others.searchsorted(ids) == others.searchsorted(ids, "right"), ids)
