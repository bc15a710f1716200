from dataclasses import replace

from omopmap.schema.flows import flows
from omopmap.schema.mapping import Kind
from tests.exports.mappings import pair

VALUE, UNIT = "measurement.value_as_number", "measurement.unit_concept_id"


def filled(flow):
    return {p.target_column: p.source_column or p.expression for p in flow.fields}


def test_what_has_no_group_holds_for_every_group():
    person = pair("vitals.pid", "measurement.person_id", filter="NOT voided")
    sbp, dbp = (pair(f"vitals.{name}", VALUE, group=name) for name in ("sbp", "dbp"))
    tables = replace(person, source_column="", target_column="", kind=Kind.TABLE, join="a\nb")
    first, second = flows([person, replace(sbp, filter="sbp > 0"), dbp, tables])
    assert filled(second) == {"person_id": "pid", "value_as_number": "dbp"}
    assert (first.filters, second.filters) == (("NOT voided", "sbp > 0"), ("NOT voided",))
    assert first.joins == second.joins == ("a", "b")


def test_a_constant_gives_way_to_a_column_unless_it_names_the_table_or_the_group():
    rows = [pair(".", UNIT, expression="1"), pair("a.x", VALUE), pair("b.unit", UNIT)]
    assert [filled(flow)["unit_concept_id"] for flow in flows(rows)] == ["1", "unit"]
    rows.append(pair("b.", UNIT, expression="2"))
    assert [filled(flow)["unit_concept_id"] for flow in flows(rows)] == ["1", "2"]
    rows += [pair("b.y", VALUE, group="y"), pair(".", UNIT, expression="3", group="y")]
    assert [filled(flow)["unit_concept_id"] for flow in flows(rows)] == ["1", "3"]
