"""The comments and table arrows of a Rabbit-in-a-Hat specification."""

from collections.abc import Iterator

from omopmap.readers.document import Document, Location
from omopmap.readers.formats.riah import RiahFile, open_specification, written_by_people
from omopmap.readers.spelling import Spellings
from omopmap.readers.trees import text
from omopmap.schema.annotations import Annotations, Comment, TableArrow
from omopmap.schema.catalogue import translate
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.names import key


def read_annotations(path: Location, dictionary: Dictionary, cdm: Cdm) -> Annotations:
    """Read a specification's comments and table arrows, spelt as in `dictionary` and `cdm`.

    A mapping in another format has none.
    """
    specification = open_specification(Document(path))
    if specification is None:
        return Annotations()
    sources = Spellings((table.name for table in dictionary.tables), tables=True)
    targets = Spellings((table.name for table in cdm.tables), tables=True)
    on_fields = (
        Comment(*translate(key(c.table, c.name), cdm) or (c.table, c.name), c.text)
        for c in _comments(specification, "cdmDb", targets)
    )
    arrows = (
        TableArrow(source, target, a.logic, a.comment, a.complete)
        for a in _arrows(specification)
        if (source := sources.find(a.source)) and (target := targets.find(a.target))
    )
    return Annotations(
        tuple(_comments(specification, "sourceDb", sources)), tuple(on_fields), tuple(arrows)
    )


def _comments(specification: RiahFile, database: str, tables: Spellings) -> Iterator[Comment]:
    for table in specification.tables(database):
        if home := tables.find(text(table, "name")):
            for node in (table, *specification.items(table.get("fields"))):
                if comment := written_by_people(node):
                    yield Comment(home, "" if node is table else text(node, "name"), comment)


def _arrows(specification: RiahFile) -> Iterator[TableArrow]:
    """Yield the table arrows. One into the stem table is repeated for each table that it feeds."""
    listed = specification.items(specification.root.get("tableToTableMaps"))
    ends = [specification.ends(arrow) for arrow in listed]
    onward = [target for source, target in ends if source.get("isStem")]
    for arrow, (source, target) in zip(listed, ends, strict=True):
        about = text(arrow, "logic"), written_by_people(arrow), bool(arrow.get("isCompleted"))
        for last in onward if target.get("isStem") else [target]:
            yield TableArrow(text(source, "name"), text(last, "name"), *about)
