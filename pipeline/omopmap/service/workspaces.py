"""Opening a workspace, which the other services take as an argument."""

from omopmap.store.read_only import is_read_only, read_workspace
from omopmap.store.workspace import Workspace, open_workspace

__all__ = ["Workspace", "is_read_only", "open_workspace", "read_workspace"]
