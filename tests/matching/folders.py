"""Model folders that share the bundled network's weights."""

import json
import shutil
from pathlib import Path

from omopmap.matching.model import BUNDLED, RECORD, WEIGHTS

FIRST_DIGEST = "bbfbd3ff2424c0d9"
"""What omopmap 0.1.0 called its bundled model."""


def first_release(folder):
    """The bundled model as omopmap 0.1.0 stored it: a record and weights, and nothing else."""
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("kept") / "model-0.1.0.json", folder / RECORD)
    (folder / WEIGHTS).symlink_to(BUNDLED / WEIGHTS)
    return folder


def edited(folder, file, change):
    """A copy of the bundled model, after `change` has altered the JSON of one file."""
    shutil.copytree(BUNDLED, folder)
    content = json.loads((folder / file).read_bytes()) if (folder / file).exists() else {}
    change(content)
    (folder / file).write_text(json.dumps(content))
    return folder
