import json
from datetime import UTC, datetime

import pytest

from omopmap.readers.dictionary import read_dictionary
from omopmap.schema.mapping import Status
from tests.exports.mappings import CDM, example, exported, pair, small


def objects(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects(child)


def ends(arrow):
    return arrow["sourceItem"]["@ref"], arrow["cdmItem"]["@ref"]


def test_it_keeps_the_rules_of_rabbit_in_a_hats_loader():
    etl = json.loads(exported("riah", example()).decode("utf-8"))
    ids = [node["@id"] for node in objects(etl) if "@id" in node]
    assert len(ids) == len(set(ids))
    assert {type(id) for id in ids} == {int}
    assert {node["@ref"] for node in objects(etl) if "@ref" in node} <= set(ids)
    for member in ("comment", "logic", "valueCounts"):
        assert None not in [node[member] for node in objects(etl) if member in node]
    assert etl["cdmDb"]["dbName"] == "CDMV5.4"
    tables = etl["cdmDb"]["tables"]["@items"]
    whole = [(t["name"], field["name"]) for t in tables for field in t["fields"]["@items"]]
    assert whole == list(CDM.index)

    fields, by_id = etl["tableMapToFieldToFieldMaps"], {n.get("@id"): n for n in objects(etl)}
    flows = [ends(arrow) for arrow in etl["tableToTableMaps"]["@items"]]
    assert flows == [ends(arrow) for arrow in fields["@keys"]]
    assert len(flows) == 8
    for flow, arrows in zip(flows, fields["@items"], strict=True):
        for arrow in arrows["@items"]:
            assert tuple(by_id[end]["table"]["@ref"] for end in ends(arrow)) == flow


def test_only_reviewed_arrows_are_complete_and_comments_tell_their_origin():
    signed = {"decided_by": "steward1", "decided_at": datetime(2030, 5, 6, tzinfo=UTC)}
    spec = small(
        pair("t.id", "person.person_id", logic="Drop test patients", **signed),
        pair("t.sex", "person.gender_source_value", Status.AUTO, probability=0.97),
    )
    etl = json.loads(exported("riah", spec))
    reviewed, auto = etl["tableMapToFieldToFieldMaps"]["@items"][0]["@items"]
    assert (reviewed["isCompleted"], auto["isCompleted"]) == (True, False)
    assert not etl["tableToTableMaps"]["@items"][0]["isCompleted"]
    assert reviewed["logic"] == "Drop test patients"
    assert "decided by steward1; 2030-05-06" in reviewed["comment"]
    assert "97%" in auto["comment"]


def test_it_reads_back_as_the_dictionary(tmp_path):
    def described(dictionary):
        return [(c.table, c.name, c.type, c.description) for c in dictionary.columns]

    path = tmp_path / "etl.json"
    path.write_bytes(exported("riah", example()))
    assert described(read_dictionary([path]).dictionary) == described(example().dictionary)


@pytest.mark.parametrize("saved_again", [False, True])
def test_our_comments_do_not_read_back_as_descriptions(tmp_path, saved_again):
    spec = small(pair("t.x", ".", logic="Never filled.\nAsk IT"), pair("t.id", "person.person_id"))
    etl = json.loads(exported("riah", spec))
    for node in objects(etl) if saved_again else ():
        node.pop("omopmap", None)  # Rabbit-in-a-Hat drops the members that it does not know.
    (tmp_path / "etl.json").write_text(json.dumps(etl))
    columns = read_dictionary([tmp_path / "etl.json"]).dictionary.columns
    assert [column.description for column in columns] == ["", ""]
