"""The assets that link the DAGs. A task announces its own changes, and a watcher all others."""

from airflow.sdk import Asset, AssetAlias, AssetWatcher

from omopmap_dags.watching import WorkspaceTrigger


def _watched(subject: str, rest: int = 0) -> Asset:
    name = f"omopmap_{subject}"
    return Asset(name, watchers=[AssetWatcher(name, WorkspaceTrigger(subject, rest))])


INBOX = _watched("inbox")
DICTIONARIES = _watched("dictionaries")
DECISIONS = _watched("decisions", rest=60)  # Else stewards at work would keep a core busy.
LABELS = _watched("labels")
RELEASES = _watched("releases")
CHAMPION = _watched("champion")
PROMOTIONS = AssetAlias("omopmap_promotions")
"""Lets a task announce CHAMPION only when it has promoted."""
