import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import example as also
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.mapping import Kind
from omopmap.schema.mapping_file import json_schema
from tests.exports.mappings import CDM, awkward, example, exported, pair, small, specifications

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "mapping.schema.json").read_text())
BY_HAND = """\
format_version: 1
cdm: 5.4
flows:
- source: t
  target: location
  filter: no = 1
  joins: [u.id = t.no]
  fields:
  - {field: zip, column: no, filter: null}
  - field: state
    expression: MA
dictionary:
- name: t
  columns:
  - name: no
"""


@pytest.fixture
def read(tmp_path):
    def read(text, cdm=CDM):
        path = tmp_path / "mapping.yaml"
        path.write_text(text)
        return read_mapping(path, read_dictionary([path]).dictionary, cdm)

    return read


def test_the_published_schema_is_current():
    command = "python -m omopmap.schema.mapping_file > docs/mapping.schema.json"
    assert json_schema() == SCHEMA, f"Run: {command}"


@settings(max_examples=15)
@given(spec=specifications())
@also(spec=awkward())
@also(spec=example())
def test_it_fits_the_schema_and_holds_the_whole_dictionary(tmp_path_factory, spec):
    path = tmp_path_factory.getbasetemp() / "whole.yaml"
    path.write_bytes(exported("yaml", spec))
    jsonschema.Draft202012Validator(SCHEMA).validate(yaml.safe_load(path.read_bytes()))
    assert read_dictionary([path]).dictionary == spec.dictionary


@settings(max_examples=50)
@given(text=st.text("a '\"\\#:-~\n\r\t\xa0\x85\u2028\u200b\ufeff\x00e\u0301😀"))
@also(text="null")
def test_any_text_survives_exactly(tmp_path_factory, text):
    spec = small(pair("t.x", "note.note_text", filter=text, join=text, logic=text))
    path = tmp_path_factory.getbasetemp() / "text.yaml"
    path.write_bytes(exported("yaml", spec))
    assert read_mapping(path, spec.dictionary, CDM) == list(spec.pairs)


def test_a_new_rule_adds_one_line_whatever_the_order_of_the_pairs():
    first, *others = example().pairs
    changed = replace(example(), pairs=[*reversed(others), replace(first, expression="1 + x")])
    after = exported("yaml", changed).decode()
    assert after.replace("    expression: '1 + x'\n", "", 1) == exported("yaml", example()).decode()
    assert "1 + x" in after


def test_a_hand_written_file_needs_only_what_is_particular(read):
    rule = {"kind": Kind.TABLE, "filter": "no = 1", "join": "u.id = t.no"}
    assert read(BY_HAND) == [
        pair("t.", ".", target_table="location", **rule),
        pair("t.no", "location.zip"),
        pair("t.", "location.state", expression="'MA'"),
    ]


def test_the_fields_of_a_proposed_flow_are_not_decisions(read):
    pairs = read(BY_HAND.replace("  fields:", "  status: proposed\n  fields:"))
    assert [pair.status for pair in pairs] == ["proposed"] * 3


def test_it_tells_when_it_is_read_as_another_cdm(read, caplog):
    read(BY_HAND, load_cdm("5.3"))
    assert "made for CDM 5.4, but read as 5.3" in caplog.text


LAUGHS = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(8))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (": 1\n", ": 3\nlater: []\n", "row 1: It has format version 3, and this omopmap"),
        ("  filter:", "  filtre:", "row 6: flows.filtre: There is no such key."),
        ("  joins: [u.id = t.no]", "  filter: x", "row 7: The key filter stands twice."),
        ("  target: location\n", "", "row 4: flows.target: It is missing."),
        ("- source: t\n ", "-", "row 4: The flow has more than constants."),
        ("  filter:", "  expression:", "row 4: The flow has an expression"),
        ("column: no", "column: on", "row 9: The dictionary's table t has no column 'on'."),
        ("MA", "Maine", "row 10: location.state takes at most 2 characters."),
        ("expression: MA", "status: auto", "row 10: Nothing fills the field."),
        ("flows:", "<<<<<<< HEAD\nflows:", "row 4: This is not one valid YAML document."),
        ("5.4", "&a [*a]", "nested more than"),
        ("5.4", "[" * 200 + "]" * 200, "nested more than"),
        ("flows:", f"a0: &a0 [x]\n{LAUGHS}flows:", "expands to more than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_file_is_refused_with_its_line(read, old, new, fault):
    with pytest.raises(InputError, match=re.escape(fault)):
        read(BY_HAND.replace(old, new, 1))
