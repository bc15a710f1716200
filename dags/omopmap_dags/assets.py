"""The assets that link the DAGs. Tasks announce their own changes; watchers detect the rest."""

from airflow.sdk import Asset, AssetAlias, AssetWatcher

from omopmap_dags.watching import WorkspaceTrigger


def _watched(subject: str, rest: int = 0) -> Asset:
    name = f"omopmap_{subject}"
    return Asset(name, watchers=[AssetWatcher(name, WorkspaceTrigger(subject, rest))])


INBOX = _watched("inbox")
DICTIONARIES = _watched("dictionaries")
# The pause keeps a stream of decisions from using a whole core on redrafting.
DECISIONS = _watched("decisions", rest=60)
LABELS = _watched("labels")
RELEASES = _watched("releases")
CHAMPION = _watched("champion")
PROMOTIONS = AssetAlias("omopmap_promotions")
"""Lets a task announce CHAMPION only when it has promoted."""
