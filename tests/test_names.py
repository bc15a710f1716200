import ast
from collections import Counter

from tests.conftest import ROOT


def test_no_two_public_classes_share_a_name():
    folders = "pipeline", "models", "expectations", "dags", "plugins"
    names = Counter(
        node.name
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert names
    assert [name for name, count in names.items() if count > 1] == []
