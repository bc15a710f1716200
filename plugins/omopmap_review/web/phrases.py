"""How pages put an answer's meanings, and the fields behind them, into words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from omopmap.schema.cdm import Field
from omopmap.schema.decision import Decision, Target
from omopmap.schema.events import DOMAINS, slot_of
from omopmap.schema.mapping import DETAILS, Kind, Pair, infer_kind
from omopmap.schema.meanings import Arrow, Folded, Meaning, Meanings

_Arrow = Pair | Target


def fields_text(meanings: Meanings, meaning: Meaning, arrows: Iterable[_Arrow]) -> str:
    """Name each field of one meaning, as briefly as leaves no doubt about any."""
    fields = [_field(meanings, arrow) for arrow in arrows]
    if len({field.table for field in fields}) == 1:
        return f"{fields[0].table}.{', '.join(field.name for field in fields)}"
    tables, names = defaultdict(list), defaultdict(list)
    for field in fields:
        tables[field.name if meaning.link else slot_of(field)].append(field.table)
    for name, own in tables.items():
        names["every event table" if {*own} == DOMAINS.keys() else ", ".join(own)].append(name)
    return "; ".join(f"{', '.join(own)} in {place}" for place, own in names.items())


def details_of(meanings: Meanings, line: Folded[Arrow]) -> Iterator[tuple[str, str, str]]:
    """Each distinct text and unusual kind in a line: which detail it is, its text, and its place.

    The place is empty if all the line's fields have it, or for a vocabulary all its look-ups.
    """
    having = defaultdict(list)
    for arrow in line.arrows:
        if line.meaning and arrow.kind is not infer_kind(_field(meanings, arrow)):
            having["kind", str(arrow.kind)].append(arrow)
        for name in DETAILS:
            if name != "group" and (text := getattr(arrow, name)):
                having[name, text].append(arrow)
    lookups = [arrow for arrow in line.arrows if arrow.kind is Kind.LOOKUP]
    for (name, text), own in having.items():
        everywhere = len(own) == len(line.arrows) or (name == "vocabulary" and own == lookups)
        some = line.meaning and not everywhere and fields_text(meanings, line.meaning, own)
        yield name, text, some or ""


def mean_the_same(decisions: Iterable[Decision], meanings: Meanings) -> bool:
    """Whether the decisions all give their columns the same meanings."""
    said = ({line.meaning for line in meanings.fold(d.targets, d.by_domain)} for d in decisions)
    first = next(said)
    return all(other == first for other in said)


def spans_events(targets: Iterable[Target]) -> bool:
    """Whether rejected targets are in several event tables, and so read best by domain."""
    return len({target.table for target in targets} & DOMAINS.keys()) > 1


def _field(meanings: Meanings, arrow: _Arrow) -> Field:
    cdm = meanings.cdm
    return cdm.fields[cdm.index[arrow.target if isinstance(arrow, Pair) else arrow.key]]
