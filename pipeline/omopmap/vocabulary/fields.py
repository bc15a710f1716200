"""Which concepts each field of the CDM takes."""

import csv
from functools import cache
from pathlib import Path

from omopmap.schema.cdm import Field
from omopmap.schema.codes import ANY, Allowed
from omopmap.schema.events import DOMAINS, part
from omopmap.schema.names import Key

_EVENTS = Allowed(frozenset(DOMAINS.values()))
_BY_CONVENTION = {
    "unit_concept_id": Allowed(frozenset({"Unit"})),
    "operator_concept_id": Allowed(frozenset({"Meas Value Operator"})),
}
"""Fields that have no fkDomain in some tables, though only one domain makes sense."""


def allowed_for(field: Field) -> Allowed:
    """The concepts that may be offered for a field: those of its fkDomain and fkClass.

    An event's code may be of any event domain, since a build sends it to that domain's table.

    >>> allowed_for(Field("person", "race_concept_id", "integer")).domains
    frozenset({'Race'})
    >>> "Drug" in allowed_for(Field("measurement", "measurement_concept_id", "integer")).domains
    True
    """
    if part(field) == "concept_id":
        return _EVENTS
    return declared_limits().get(field.key) or _BY_CONVENTION.get(field.name, ANY)


@cache
def declared_limits() -> dict[Key, Allowed]:
    """The fkDomain and fkClass of each field that has one in OHDSI's CDM 5.3 or 5.4."""
    _, *rows = csv.reader(Path(__file__).with_name("domains.csv").read_text("utf-8").splitlines())
    return {
        (table, name): Allowed(frozenset(domains.split(", ")), frozenset(filter(None, [of])))
        for table, name, domains, of in rows
    }
