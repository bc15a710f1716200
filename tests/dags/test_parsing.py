import json
import subprocess
import sys

import pytest

from omopmap.cli.dag import Dag
from omopmap.launcher.home import environment
from omopmap.settings import load_settings

DESCRIBE = """
import importlib, json, sys
dags = [getattr(importlib.import_module(f"omopmap_dags.{name}"), name)() for name in sys.argv[1:]]
print(json.dumps({
    "starts on": {d.dag_id: repr(d.timetable.asset_condition) for d in dags},
    "announces": {d.dag_id: sorted({a.name for t in d.tasks for a in t.outlets}) for d in dags},
    "modules": list(sys.modules),
}))
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    home = tmp_path_factory.mktemp("parsing")
    variables = environment(load_settings(home), home)
    printed = subprocess.check_output([sys.executable, "-c", DESCRIBE, *Dag], env=variables)
    return json.loads(printed.splitlines()[-1])


def test_parsing_imports_nothing_heavy(parsed):
    heavy = {"torch", "transformers", "mlflow", "great_expectations", "onnxruntime", "pandas"}
    assert not heavy & set(parsed["modules"])


@pytest.mark.parametrize(
    ("producer", "asset", "consumer"),
    [
        ("omop_ingest", "omopmap_dictionaries", "omop_map"),
        ("omop_ingest", "omopmap_labels", "omop_train"),
    ],
)
def test_assets_link_the_dags(parsed, producer, asset, consumer):
    assert asset in parsed["announces"][producer]
    assert asset in parsed["starts on"][consumer]
