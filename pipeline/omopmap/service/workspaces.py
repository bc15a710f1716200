"""Opening a workspace, which every other use case takes."""

from omopmap.store.workspace import Workspace, open_workspace

__all__ = ["Workspace", "open_workspace"]
