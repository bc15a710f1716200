"""What links the DAGs. A task announces the changes that it makes, and a watcher all others."""

from airflow.sdk import Asset, AssetAlias, AssetWatcher

from omopmap_dags.watching import WorkspaceTrigger


def _watched(subject: str) -> Asset:
    name = f"omopmap_{subject}"
    return Asset(name, watchers=[AssetWatcher(name, WorkspaceTrigger(subject))])


INBOX = _watched("inbox")
DICTIONARIES = _watched("dictionaries")
DECISIONS = _watched("decisions")
LABELS = _watched("labels")
CHAMPION = _watched("champion")
PROMOTIONS = AssetAlias("omopmap_promotions")
"""Lets a task announce CHAMPION only when it has promoted."""
