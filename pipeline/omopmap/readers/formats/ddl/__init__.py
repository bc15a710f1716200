"""SQL DDL of PostgreSQL, SQL Server, MySQL, Oracle and Snowflake.

sqlglot gives each dialect's tokens. Its parser is not used, because it refuses the storage and
constraint clauses that SQL Server's and Oracle's own exports are full of, and PostgreSQL's
partitions. The few clauses that a dictionary needs are picked from the tokens instead.
"""

import re

from omopmap.readers.document import Document
from omopmap.readers.formats.ddl.script import Script
from omopmap.readers.formats.ddl.statements import statements
from omopmap.readers.listing import Listing
from omopmap.readers.syntax import Syntax

_OPENING = re.compile(
    r"--|/\*|(create|drop|alter)\s+(\w+\s+){0,4}(table|schema|database|view|type|extension)\s|"
    r"comment\s+on\s|set\s+\w+\s*(=|on\b|off\b)|use\s+\S+\s*$|exec(ute)?\s+\S*sp_|begin\s*;",
    re.IGNORECASE | re.MULTILINE,
)
_DEFINITION = re.compile(
    r"^[ \t]*(create\s+(\w+\s+){0,4}table|comment\s+on|alter\s+table|exec\w*\s+\S*sp_)",
    re.IGNORECASE | re.MULTILINE,
)


def read(document: Document) -> Listing | None:
    if document.syntax is not Syntax.TEXT:
        return None
    if document.suffix not in (".sql", ".ddl") and not (
        _OPENING.match(document.text.lstrip()) and _DEFINITION.search(document.text)
    ):
        return None
    script = Script(Listing(document, "SQL DDL"))
    for statement in statements(document):
        script.run(statement)
    return script.finish()
