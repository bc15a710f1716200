"""Run by Alembic, on the connection and in the transaction that `migrate` was given."""

from alembic import context

from omopmap.store.tables import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
