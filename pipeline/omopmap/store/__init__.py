"""The workspace: a database for what must be consistent, and files for what is large."""
