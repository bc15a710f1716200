import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from omopmap.errors import OmopmapError
from omopmap.service import external
from omopmap.service.batches import Outcome
from omopmap.service.external import HOMES, SHA256, ingest_external_data
from omopmap.store.findings import list_findings
from omopmap.store.ingested import find_cdm, list_labelled
from tests.workspaces import new_workspace

CMS, MIMIC, SYNTHEA = (name for name in SHA256 if name.startswith("omap/"))
FIELDS = "cdm/OMOP_CDMv6.0_Field_Level.csv"


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    """A server on loopback that has a changed MIMIC workbook and lacks Synthea's."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    root, requests = tmp_path / "mirror", []
    for name in SHA256.keys() - {SYNTHEA}:
        folder, file = name.split("/")
        (root / HOMES[folder]).mkdir(parents=True, exist_ok=True)
        content = (data / name).read_bytes() + b" " * (name == MIMIC)
        (root / HOMES[folder] / file).write_bytes(content)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path.rpartition("/")[2])

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_the_pins_are_the_hashes_of_the_published_files(data):
    assert {n: hashlib.sha256((data / n).read_bytes()).hexdigest() for n in SHA256} == SHA256


def test_only_files_with_the_pinned_hash_are_taken_and_only_once(mirror, tmp_path):
    url, requests = mirror
    workspace = new_workspace(tmp_path, data=None, download_from=url)
    outcome = ingest_external_data(workspace)
    assert (len(outcome.changed), outcome.stopped) == (4, (MIMIC, SYNTHEA))
    assert [found.name for found in list_findings(workspace)] == [MIMIC, SYNTHEA]
    assert [len(source.dictionary.columns) for source in list_labelled(workspace)] == [96]
    assert len(find_cdm(workspace, "5.4").fields) == 432
    assert [file.name for file in (tmp_path / "downloads/omap").iterdir()] == ["omop_cms_data.xlsx"]
    requests.clear()
    assert ingest_external_data(workspace) == Outcome((), (MIMIC, SYNTHEA))
    assert requests == ["omop_mimic_data.xlsx", "omop_synthea_data.xlsx"]
    turned_off = new_workspace(tmp_path, data=None, download_from="")
    assert (ingest_external_data(turned_off), list_findings(workspace)) == (Outcome((), ()), [])
    assert len(requests) == 2


def test_local_files_need_no_download_and_are_read_again_only_when_changed(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr(external, "_download", lambda *_: pytest.fail("Downloads are off."))
    local = tmp_path / "data" / FIELDS
    local.parent.mkdir(parents=True)
    shutil.copyfile(data / FIELDS, local)
    workspace = new_workspace(tmp_path, data=tmp_path / "data", download_from="")
    assert ingest_external_data(workspace) == Outcome((FIELDS,), ())
    with monkeypatch.context() as patch:
        patch.setattr(external, "read_cdm_definition", lambda _: pytest.fail("It was read again."))
        assert ingest_external_data(workspace) == Outcome((), ())
    local.write_bytes(local.read_bytes().replace(b"year_of_birth", b"birth_year"))
    assert ingest_external_data(workspace).changed == (FIELDS,)
    assert ("person", "birth_year") in find_cdm(workspace, "6.0").index


def test_a_data_folder_that_holds_none_is_refused(tmp_path):
    with pytest.raises(OmopmapError, match="OMOPMAP_DATA"):
        ingest_external_data(new_workspace(tmp_path, data=tmp_path / "typo", download_from=""))
