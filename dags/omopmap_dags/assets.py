"""What links the DAGs. A task announces the changes that it makes, and a watcher all others."""

from airflow.sdk import Asset, AssetWatcher

from omopmap_dags.watching import WorkspaceTrigger


def _watched(subject: str) -> Asset:
    name = f"omopmap_{subject}"
    return Asset(name, watchers=[AssetWatcher(name, WorkspaceTrigger(subject))])


INBOX = _watched("inbox")
DICTIONARIES = _watched("dictionaries")
DECISIONS = _watched("decisions")
LABELS = Asset("omopmap_labels")
CHAMPION = Asset("omopmap_champion")
