"""Building each new release, as `omop_build` does."""

import json
from pathlib import Path

import duckdb
import pytest

from omopmap.errors import OmopmapError
from omopmap.service.batches import Outcome
from omopmap.service.release_builds import build_new_releases, last_builds
from omopmap.service.watching import Watch
from omopmap.store.findings import list_findings
from tests.workspaces import GENDER

VOCABULARY = Path(__file__).parents[2] / "examples" / "vocabulary"
BUILT, NOTHING, STOPPED = Outcome(("clinic",), ()), Outcome((), ()), Outcome((), ("clinic",))
SECRET = "Zq7Marker"


@pytest.fixture
def given(desk, tmp_path_factory):
    """The settings of a source that is ready to sign."""
    desk.decide("patient.id", "person.person_id")
    desk.decide("patient.born", "person.birth_datetime")
    folder = tmp_path_factory.mktemp("site")
    (folder / "rows").mkdir()
    (folder / "rows" / "patient.csv").write_text("id,born,sex\n1,1980-01-02,F\n")
    paths = {"data": folder / "rows", "out": folder / "clinic.duckdb", "vocabulary": VOCABULARY}
    return {key: str(path) for key, path in paths.items()}


def build(desk, given, url_of=None, **others):
    return build_new_releases(desk.workspace, json.dumps(others | {"clinic": given}), url_of)


def people(out):
    with duckdb.connect(out, read_only=True) as connection:
        return connection.sql(
            "SELECT year_of_birth, gender_source_value FROM cdm.person"
        ).fetchall()


def findings(desk):
    return "\n".join(line for found in list_findings(desk.workspace) for line in found.messages)


def test_each_release_is_built_once_and_a_draft_never(desk, given):
    assert build(desk, given) == NOTHING
    desk.sign()
    assert build_new_releases(desk.workspace, "", None) == NOTHING
    assert build(desk, given) == BUILT
    desk.decide("patient.sex", GENDER)
    assert build(desk, given) == NOTHING
    assert people(given["out"]) == [(1980, None)]
    desk.sign()
    assert build(desk, given) == BUILT
    assert people(given["out"]) == [(1980, "F")]
    last = last_builds(desk.workspace)["clinic"]
    assert last.release == 2 and "release 2" in Path(last.report).read_text()
    Path(given["out"]).unlink()
    assert build(desk, given) == BUILT


def test_a_failure_is_a_finding_until_it_is_mended_and_stops_no_other_source(desk, given):
    desk.sign()
    assert build(desk, given | {"data": given["data"] + "-gone"}) == STOPPED
    assert "rows-gone" in findings(desk) and not last_builds(desk.workspace)
    assert build(desk, given, typo=given) == Outcome(("clinic",), ("typo",))
    assert [found.name for found in list_findings(desk.workspace)] == ["typo"]
    assert build(desk, given) == NOTHING
    assert not findings(desk)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"out": f"postgresql://ann:{SECRET}@127.0.0.1/cdm"}, "an Airflow connection"),
        ({"out": "clinic.duckdb"}, "`out` must be an absolute path"),
        ({"data_connection": "ehr"}, "either `data` or `data_connection`"),
        ({"out_connection": "warehouse"}, "needs `report`"),
        ({"vocab": "/athena"}, "`vocab` is not one of"),
        ({"values": 3}, "`values` must be text"),
    ],
)
def test_a_wrong_setting_is_named(desk, given, change, message):
    assert build(desk, given | change) == STOPPED
    assert message in findings(desk) and SECRET not in findings(desk)


@pytest.mark.parametrize("text", ["clinic", '["clinic"]', '{"clinic": "/data"}'])
def test_a_variable_of_the_wrong_shape_gets_an_example(desk, text):
    with pytest.raises(OmopmapError, match='"out": "/cdm/hospital'):
        build_new_releases(desk.workspace, text, None)


def test_each_new_release_is_announced_once(desk, given):
    watch = Watch(desk.workspace, "releases")
    assert [watch.look() for _ in range(3)] == [False, False, False]
    for _ in range(2):
        desk.sign()
        assert [watch.look() for _ in range(3)] == [False, True, False]
        desk.decide("patient.sex", GENDER)
