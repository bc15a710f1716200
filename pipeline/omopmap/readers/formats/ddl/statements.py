"""Finding the statements that define tables. Rows of data are stepped over, never tokenised."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from omopmap.readers.document import Document
from omopmap.readers.formats.ddl.clause import Clause, tokenise
from omopmap.readers.formats.ddl.placeholders import fill_placeholders

_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_SAMPLE = 500_000
# The first sign in the file decides, and a dump's first lines are its own header.
_DIALECT = re.compile(
    r"""(?P<postgres>^--\ PostgreSQL)
    | (?P<mysql>^--\ (MySQL|MariaDB) | \btable\s+(if\s+(not\s+)?exists\s+)?` | \)\s*engine\s*=
        | \bauto_increment\b | ^[ \t]*`\w+`\ )
    | (?P<tsql>^go[ \t]*$ | \btable\s+(\w+\.)?\[ | sp_addextendedproperty | ^[ \t]*\[\w+\]\ )
    | (?P<snowflake>\bcreate\s+or\s+replace\s+(transient\s+)?table\b | \btimestamp_[nl]tz\b)
    | (?P<oracle>\bvarchar2\b)
    | (?P<inline>\bcomment\s*(=\s*)?')""",
    _FLAGS,
)
_PLAIN_STRING = r"'[^']*+'"
_ESCAPED_STRING = r"'(?:[^'\\]++|\\[\s\S])*+'"
_DOLLAR_STRING = r"(?<!\w)(?P<tag>\$(?:[a-z_]\w*)?\$)[\s\S]*?(?:(?P=tag)|\Z)"
_OPAQUE = {
    "postgres": rf"""\be{_ESCAPED_STRING} | {_PLAIN_STRING} | {_DOLLAR_STRING}
        | ^\\(?!c\b|connect\b).* | ^copy\ .*\ from\ stdin.*\n(?:(?!\\\.$).*\n?)*+""",
    "mysql": rf"{_ESCAPED_STRING} | `[^`]*+` | \#.* | \"(?:[^\"\\]++|\\[\s\S])*+\"",
    "tsql": rf"{_PLAIN_STRING} | \[[^\[\]\n]*+\]",
    "snowflake": rf"{_ESCAPED_STRING} | {_DOLLAR_STRING} | //.*",
    "oracle": rf"\bq'\[[\s\S]*?(?:\]'|\Z) | {_PLAIN_STRING} | ^(?:rem|prompt)\b.*",
}
_BATCH = r"^[ \t]*(?:go|/|delimiter\ ;)[ \t]*$"
_NAME = r"""(?:[\w$.-]++ | `[^`\n]++` | "[^"\n]++" | \[[^]\n]++\] | '[^'\n]++')++"""
_PARTS = r"""
    (?P<opaque> --.* | /\*[\s\S]*?(?:\*/|\Z) | {opaque} | "[^"]*+" )
    | (?P<unclosed> ' )
    | (?P<batch> {batch} )
    | (?P<wanted> \b(?: create\s+(?:\w+\s+){{0,4}}?table\b | (?:alter|drop)\s+table\b
        | comment\s+(?:if\s+exists\s+)?on\s+(?:foreign\s+)?(?:table|column)\b
        | sp_(?:add|update)extendedproperty\b ) )
    | (?P<switch> (?:^|(?<=;)[ \t]*)(?: use(?:\s+(?:database|schema))? | \\c(?:onnect)?
        | set\s+(?:search_path|schema) | alter\s+session\s+set\s+current_schema )
        (?:\s*=\s*|\s+to\s+|[ \t]+) (?P<target>{name}) (?:,[^;\n]*(?=;)|(?=[ \t]*(?:;|$|--))) )
    | (?P<routine> \b(?:create|alter)\s+(?:or\s+\w+\s+)?(?:definer\S+\s+|\w*editionable\s+)?
        (?:proc|procedure|function|trigger|package)\b )
    | ^insert\s(?:[\ ,.()]++ | \w++(?!') | -\d | n?{string} | `\w+` | "\w+" | \[\w+\])*+
    | ; | \bcreate\s | ^(?:exec|execute|grant)\s | \Z
"""


class Switch(NamedTuple):
    """A statement such as USE, which sets the current database or schema. None keeps the old."""

    database: str | None
    schema: str | None


def statements(document: Document) -> Iterator[Clause | Switch]:
    """The statements that define, change or describe tables, outside the bodies of routines."""
    text = document.text
    sign = _DIALECT.search(text, 0, _SAMPLE)
    dialect = (sign.lastgroup if sign else None) or "postgres"
    dialect = "mysql" if dialect == "inline" else dialect
    string = _ESCAPED_STRING if dialect in ("mysql", "snowflake") else _PLAIN_STRING
    parts = _PARTS.format(opaque=_OPAQUE[dialect], string=string, batch=_BATCH, name=_NAME)

    @cache
    def batched() -> bool:
        """Whether a routine's body is not quoted, and runs to the end of its batch."""
        return dialect != "postgres" and re.search(_BATCH, text, _FLAGS) is not None

    start, in_routine = None, False
    line, counted = 1, 0
    for found in re.finditer(parts, text, _FLAGS):
        inside = start is not None and found["switch"] and _is_open(text[start : found.start()])
        if found["opaque"] is not None or inside:  # A column may be called `use`.
            continue
        if found["unclosed"]:
            row = text.count("\n", 0, found.start()) + 1
            raise document.error(
                "A quotation mark is not closed, here or above.",
                "Close it, or export the schema again without data.",
                row,
            )
        if start is not None:
            line, counted = line + text.count("\n", counted, start), start
            sql = fill_placeholders(text[start : found.start()], string)
            yield tokenise(document, sql, dialect, line)
        in_routine = bool((found["routine"] or in_routine) and not found["batch"] and batched())
        start = found.start() if found["wanted"] and not in_routine else None
        if found["switch"] and not in_routine:
            yield _switch(found["switch"], found["target"], dialect)


def _is_open(statement: str) -> bool:
    return statement.count("(") > statement.count(")")


def _switch(statement: str, target: str, dialect: str) -> Switch:
    *database, name = (part.strip("`\"'[]") for part in target.split("."))
    of_schema = re.search("schema|search_path", statement.partition(target)[0], re.IGNORECASE)
    # What MySQL calls a database stands where other dialects put a schema.
    if database or of_schema or dialect == "mysql":
        return Switch(database[0] if database else None, name)
    return Switch(name, "")
