import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Status
from tests.exports.mappings import awkward, example, exported, pair, small
from tests.exports.test_signature import MANIFEST
from tests.exports.test_values import mapped

# In a process of its own, since importing sssom changes PyYAML and logging for everyone.
VALIDATE = """
import sys
from sssom.parsers import parse_sssom_table
from sssom.validators import validate

mappings = parse_sssom_table(sys.argv[1])
reports = validate(mappings, fail_on_error=True)
assert reports and not any(report.results for report in reports.values()), reports
print(len(mappings.df), *sorted(set(mappings.df.mapping_justification)))
"""


def test_a_bar_does_not_make_two_authors_of_one():
    content = exported("sssom", small(pair("t.id", "person.person_id", decided_by=r"AD\a|b")))
    assert rb"AD\\a\|b" in content.splitlines()[-1].split(b"\t")


def test_the_sssom_package_finds_it_valid_and_drops_no_row(tmp_path):
    signed = {"decided_by": "steward1", "decided_at": datetime(2030, 5, 6, tzinfo=UTC)}
    pairs = [
        *example().pairs,
        *awkward().pairs,
        pair("staff.pager", "note.note_text", Status.PROPOSED, probability=0.4),
        pair("staff.pager", "note.note_title", Status.DISPUTED, **signed),
    ]
    dictionary = Dictionary(example().dictionary.tables + awkward().dictionary.tables)
    path = tmp_path / "mapping.sssom.tsv"
    release = replace(MANIFEST, signed_by='a: "b"\t#c')
    spec = replace(awkward(), dictionary=dictionary, pairs=pairs, release=release)
    path.write_bytes(exported("sssom", spec))
    assert subprocess.check_output([sys.executable, "-c", VALIDATE, path], text=True).split() == [
        str(len(pairs)),
        "semapv:ManualMappingCuration",
        "semapv:SemanticSimilarityThresholdMatching",
    ]


def test_the_sssom_package_finds_value_maps_valid(tmp_path):
    path = tmp_path / "mapping.sssom.tsv"
    path.write_bytes(exported("sssom", mapped()))
    found = subprocess.check_output([sys.executable, "-c", VALIDATE, path], text=True).split()
    assert found[0] == str(len(mapped().pairs) + len(mapped().values))
