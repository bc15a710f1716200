"""Model folders as earlier releases stored them, and edited copies of the bundled one."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import safetensors.numpy

from omopmap.matching.model import BUNDLED, RECORD, WEIGHTS
from tests.conftest import ROOT

_FIRST_RECORD = Path(__file__).with_name("kept") / "model-0.1.0.json"
FIRST_DIGEST = "bbfbd3ff2424c0d9"
"""What omopmap 0.1.0 called its bundled model."""


def first_release(folder):
    """The bundled model of omopmap 0.1.0, with its weights from the repository's history."""
    file = f"657df9d:models/omopmap_models/smat/bundled/{WEIGHTS}"
    shown = subprocess.run(["git", "show", file], cwd=ROOT, capture_output=True, check=False)
    if shown.returncode:
        pytest.skip("This clone does not have the history that holds the weights of 0.1.0.")
    folder.mkdir()
    shutil.copy(_FIRST_RECORD, folder / RECORD)
    (folder / WEIGHTS).write_bytes(shown.stdout)
    return folder


def in_first_format(folder):
    """A folder as omopmap 0.1.0 wrote one: its record, the layers that it had, and nothing else."""
    arrays = safetensors.numpy.load_file(BUNDLED / WEIGHTS)
    weights = safetensors.numpy.save(
        {n: a for n, a in arrays.items() if not n.startswith("source.")}
    )
    record = json.loads(_FIRST_RECORD.read_bytes())
    record["weights_sha256"] = hashlib.sha256(weights).hexdigest()
    folder.mkdir()
    (folder / RECORD).write_text(json.dumps(record))
    (folder / WEIGHTS).write_bytes(weights)
    return folder


def edited(folder, file, change):
    """A copy of the bundled model, after `change` has altered the JSON of one file."""
    shutil.copytree(BUNDLED, folder)
    content = json.loads((folder / file).read_bytes()) if (folder / file).exists() else {}
    change(content)
    (folder / file).write_text(json.dumps(content))
    return folder
