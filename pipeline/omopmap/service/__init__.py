"""The stages that the DAGs and commands run on a workspace, and the launcher."""
