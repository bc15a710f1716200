"""Frictionless schemas and CDISC's define.xml."""

import json

import pytest
import yaml

from omopmap.readers.dictionary import read_dictionary
from tests.readers.files import MARKER, descriptions, keys, notes, outline, refusal, write, zipped

GUESTS = {
    "fields": [
        {"name": "id", "type": "integer", "title": "Guest", "description": "Given at the door"},
        {"name": "sex", "title": "sex", "example": MARKER, "constraints": {"enum": ["F", "M"]}},
        {"name": "host", "type": "integer"},
    ],
    "primaryKey": "id",
    "foreignKeys": [{"fields": "host", "reference": {"resource": "", "fields": "id"}}],
}
STAYS = {
    "fields": [
        {"name": "guest"},
        {
            "name": "no",
            "categories": [{"value": 0, "label": "First"}, {"value": 1, "label": "Later"}],
        },
    ],
    "primaryKey": ["guest", "no"],
    "foreignKeys": [{"fields": ["guest"], "reference": {"resource": "guests", "fields": ["id"]}}],
}


def package(stays=STAYS):
    resources = [
        {"name": "guests", "title": "All guests", "data": [[MARKER]], "schema": GUESTS},
        {"path": "data/stays.csv", "schema": stays},
        {"name": "manual", "path": "manual.pdf"},
    ]
    return {"name": "acme", "resources": resources}


def codes(path):
    columns = read_dictionary([path]).dictionary.columns
    return {c.name: [(it.code, it.name) for it in c.codes] for c in columns if c.codes}


ZIPPED = {
    "acme/datapackage.json": json.dumps(package("./schemas/stays.yaml")),
    "acme/schemas/stays.yaml": yaml.safe_dump(STAYS),
    "acme/data/stays.csv": MARKER,
}


@pytest.mark.parametrize(
    "content",
    [json.dumps(package()), yaml.safe_dump(package()), zipped(ZIPPED)],
    ids=["json", "yaml", "zip"],
)
def test_a_data_package_gives_tables_keys_and_codes_and_no_row(tmp_path, content):
    path = write(tmp_path / "download", content)
    assert outline(path) == [
        "guests.id|integer|Guest. Given at the door",
        "guests.sex",
        "guests.host|integer",
        "stays.guest",
        "stays.no",
    ]
    assert descriptions(path) == {"guests": "All guests", "stays": ""}
    references = {"guests.host": "guests.id", "stays.guest": "guests.id"}
    assert keys(path) == (["guests.id", "stays.guest", "stays.no"], references)
    assert codes(path) == {"sex": [("F", ""), ("M", "")], "no": [("0", "First"), ("1", "Later")]}
    assert "no schema: manual" in notes(path)
    assert MARKER not in str(read_dictionary([path]))


def test_a_linked_schema_is_read_only_if_it_is_given_too(tmp_path):
    schema = write(tmp_path / "stays.schema.json", json.dumps(STAYS))
    path = write(tmp_path / "datapackage.json", json.dumps(package(schema.name)))
    assert list(descriptions(path)) == ["guests"]
    assert "links are not followed" in notes(path)
    assert list(descriptions(path, schema)) == ["guests", "stays"]
    resource = json.dumps({"path": "stays.csv", "schema": f"../{schema.name}"})
    for content in (resource, zipped({"datapackage.json": f'{{"resources": [{resource}]}}'})):
        assert "links are not followed" in str(refusal(write(tmp_path / "a", content)))


def define(version, body):
    odm = "1.2" if version == "1.0" else "1.3"
    return f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<?xml-stylesheet type="text/xsl" href="define.xsl"?>
<ODM xmlns="http://www.cdisc.org/ns/odm/v{odm}" xmlns:def="http://www.cdisc.org/ns/def/v{version}">
<Study OID="S"><MetaDataVersion OID="M" def:DefineVersion="{version}.0">
<def:ValueListDef OID="V"><ItemRef ItemOID="PULSE"/></def:ValueListDef>
{body}
<ItemDef OID="PULSE" Name="PULSE" DataType="float"/>
<CodeList OID="SEX"><CodeListItem CodedValue="F"><Decode>
<TranslatedText xml:lang="fr">Féminin</TranslatedText>
<TranslatedText xml:lang="en">Female</TranslatedText></Decode></CodeListItem>
<EnumeratedItem CodedValue="U"/></CodeList>
<CodeList OID="MEDDRA"><ExternalCodeList Dictionary="MedDRA"/></CodeList>
</MetaDataVersion></Study></ODM>""".encode("latin-1")


FIRST = """<ItemGroupDef OID="G" Name="DM" def:Label="Démographie"
def:DomainKeys="STUDYID, USUBJID">
<ItemRef ItemOID="2" OrderNumber="10"/><ItemRef ItemOID="1" OrderNumber="9"/></ItemGroupDef>
<ItemDef OID="1" Name="USUBJID" DataType="text" def:Label="Subject">
<CodeListRef CodeListOID="MEDDRA"/></ItemDef>
<ItemDef OID="2" Name="SEX" DataType="text" def:Label="Sex">
<CodeListRef CodeListOID="SEX"/></ItemDef>
"""
LATER = """<ItemGroupDef OID="G" Name="DM">
<Description><TranslatedText>Démographie</TranslatedText></Description>
<ItemRef ItemOID="1" KeySequence="1"/><ItemRef ItemOID="2"/></ItemGroupDef>
<ItemDef OID="1" Name="USUBJID" DataType="text">
<Description><TranslatedText xml:lang="en">Subject</TranslatedText></Description>
<def:Origin><Description><TranslatedText>DM.X</TranslatedText></Description></def:Origin></ItemDef>
<ItemDef OID="2" Name="SEX" DataType="text">
<Description><TranslatedText>Sex</TranslatedText></Description>
<CodeListRef CodeListOID="SEX"/></ItemDef>
"""


@pytest.mark.parametrize(("version", "body"), [("1.0", FIRST), ("2.0", LATER), ("2.1", LATER)])
def test_each_version_of_define_xml_gives_labels_keys_and_code_lists(tmp_path, version, body):
    path = write(tmp_path / "define.xml", define(version, body))
    assert outline(path) == ["DM.USUBJID|text|Subject", "DM.SEX|text|Sex"]
    assert descriptions(path) == {"DM": "Démographie"}
    assert keys(path) == (["DM.USUBJID"], {})
    assert codes(path) == {"SEX": [("F", "Female"), ("U", "")]}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (define("2.1", LATER)[:-30], "not valid XML"),
        (f'<ODM><ClinicalData><ItemData Value="{MARKER}"/></ClinicalData></ODM>', "not a define"),
        (json.dumps({"fields": [{"name": "a"}, {"name": "a"}]}), "defined twice"),
        (json.dumps([{"name": MARKER}]), "This JSON is not"),
    ],
    ids=range(4),
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, content, said):
    message = str(refusal(write(tmp_path / "a", content)))
    assert said in message
    assert MARKER not in message


def test_a_shared_code_list_cannot_multiply_without_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("omopmap.readers.choices.attaching._MOST_CODES", 3)
    again = '<ItemGroupDef Name="XX"><ItemRef ItemOID="2"/></ItemGroupDef>'
    assert "more than 3 codes" in str(refusal(write(tmp_path / "a", define("2.1", LATER + again))))
