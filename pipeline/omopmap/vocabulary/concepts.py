"""Looking concepts up by id and by code."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from omopmap.schema.codes import ANY, CASELESS_VOCABULARIES, DOTTED_VOCABULARIES, Allowed, Concept
from omopmap.vocabulary.names import NameIndex
from omopmap.vocabulary.parts import IndexParts, IndexTables
from omopmap_models.names.encoder import NameEncoder

_COLUMNS = "c.id, c.name, c.domain, c.vocabulary, c.class, c.code, c.standard"
_BY_ID = f"SELECT {_COLUMNS} FROM json_each(?) AS j CROSS JOIN concepts AS c ON c.id = j.value"
_BY_CODE = f"""
SELECT j.key, c.valid, {_COLUMNS} FROM json_each(?) AS j
CROSS JOIN concepts AS c ON lower(replace(c.code, '.', '')) = lower(replace(j.value, '.', ''))
"""
_TARGETS = f"""
SELECT m.source, {_COLUMNS} FROM json_each(?) AS j
CROSS JOIN maps AS m ON m.source = j.value AND m.relationship = ?
CROSS JOIN concepts AS c ON c.id = m.target ORDER BY c.id
"""


class Vocabulary:
    """An indexed vocabulary, from `open_vocabulary`. Threads may share it."""

    def __init__(self, parts: IndexParts, encoder: NameEncoder) -> None:
        about = json.loads((parts.tables / "about.json").read_bytes())
        self.version: str = about["version"]
        """Athena's release, if it is given, and a hash of the concepts, names and mappings."""
        self.notes: tuple[str, ...] = tuple(about["notes"])
        """What the download lacks, for the user."""
        self.contents: dict[str, list[int]] = about["contents"]
        """For each vocabulary_id, how many concepts it has, and how many of them are standard."""
        self.folder = parts.folder
        self._tables = IndexTables(parts.tables)
        self.names = NameIndex(parts, self._tables, encoder)

    def concepts(self, ids: Iterable[int]) -> dict[int, Concept]:
        """The concepts with these ids, standard or not. Unknown ids are left out."""
        rows = self._tables.rows(_BY_ID, json.dumps(list(set(map(int, ids)))))
        return {row[0]: _concept(row) for row in rows}

    def replacements(self, concept_id: int) -> list[Concept]:
        """The valid standard concepts that a retired or non-standard concept now maps to."""
        for relationship in ("Maps to", "Concept replaced by"):
            targets = self._targets([int(concept_id)], relationship)[concept_id]
            if others := [target for target in targets if target.id != concept_id]:
                return others
        return []

    def by_code(
        self, codes: Sequence[str], allowed: Allowed = ANY, vocabularies: Sequence[str] = ()
    ) -> list[list[tuple[Concept, Concept]]]:
        """For each code, the concepts that have it, each with an allowed standard concept.

        With `vocabularies`, only the first of them that has the code counts, as in a build.
        Without, every vocabulary that has it does.
        """
        codes = [code.strip() for code in codes]
        found = defaultdict(list)
        for position, valid, *row in self._tables.rows(_BY_CODE, json.dumps(codes)):
            found[position].append((_concept(row), valid))
        order = [vocabulary.lower() for vocabulary in vocabularies]
        owners = [_owners(code, found[at], order) if code else [] for at, code in enumerate(codes)]
        targets = self._targets(list({own.id for each in owners for own in each}), "Maps to")
        return [
            [
                (own, target)
                for own in each
                for target in targets[own.id] or [own]
                if allowed.takes(target)
            ]
            for each in owners
        ]

    def _targets(self, ids: list[int], relationship: str) -> dict[int, list[Concept]]:
        targets = defaultdict(list)
        for source, *row in self._tables.rows(_TARGETS, json.dumps(ids), relationship):
            targets[source].append(_concept(row))
        return targets


def _concept(row: Sequence[object]) -> Concept:
    return Concept(*row[:6], bool(row[6]))  # type: ignore[arg-type, call-arg]


def _owners(code: str, similar: list[tuple[Concept, bool]], order: list[str]) -> list[Concept]:
    """The concepts that a code means, best first, out of those with a similar code."""
    ranked = []
    for concept, valid in similar:
        vocabulary = concept.vocabulary.lower()
        if (not order or vocabulary in order) and (match := _match(code, concept)):
            place = order.index(vocabulary) if order else 0
            ranked.append(((match[0], place, match[1], not valid, concept.id), concept))
    best: dict[str, Concept] = {}
    for _, concept in sorted(ranked):
        best.setdefault("" if order else concept.vocabulary, concept)
    return list(best.values())


def _match(code: str, concept: Concept) -> tuple[bool, bool] | None:
    """Whether the code differs from the concept's in case, and in its dot. None if in more."""
    vocabulary, forms = concept.vocabulary.lower(), [concept.code]
    if vocabulary.startswith(DOTTED_VOCABULARIES):
        dotted = f"{concept.code[:3]}.{concept.code[3:]}".removesuffix(".")
        forms.append(concept.code.replace(".", "") if "." in concept.code else dotted)
    if code in forms:
        return False, code != concept.code
    caseless = vocabulary.startswith((*CASELESS_VOCABULARIES, "ucum"))
    if caseless and code.lower() in map(str.lower, forms):
        return True, code.lower() != concept.code.lower()
    return None
