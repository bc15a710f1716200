"""Opening a workspace, which the other services take as an argument."""

from omopmap.store.workspace import Workspace, open_workspace

__all__ = ["Workspace", "open_workspace"]
