"""The workspace: its database and its files."""
