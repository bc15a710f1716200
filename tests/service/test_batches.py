import pytest

from omopmap.service.batches import unattended
from omopmap.store.findings import list_findings


def test_a_crash_of_a_whole_task_is_kept_as_a_finding_without_its_message(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path))
    with pytest.raises(KeyError), unattended("omop_map", "task plan", KeyError) as workspace:
        raise KeyError("expected")
    assert list_findings(workspace) == []
    with pytest.raises(ValueError, match="secret"), unattended("omop_map", "task plan", KeyError):
        raise ValueError("secret")
    [found] = list_findings(workspace)
    assert found.messages == ("omopmap failed with ValueError. The log says where.",)
