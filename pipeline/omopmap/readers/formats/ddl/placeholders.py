"""Placeholders for a schema or a table, which a tool fills in before it runs the script."""

import re

_MARKED = r"""
    \{\{[^{}\n]{1,100}\}\}      # Jinja
    | [$\#]?\{[\w. :-]{1,100}\}  # Python, Flyway, Liquibase, Hive and shells
    | \$\(\w+\)                 # sqlcmd
    | %\(\w+\)s | %\w+%
    | <[\w -]{1,100}>
    | :"\w+"                    # psql
    | &&?\w+\.(?=[.\w])(?!\w+\s*[(;.])  # SQL*Plus ends a variable with a dot of its own.
    | (?<![\w:$])(?:@|:|\$|&&?)[a-z_]\w*+
"""
_QUOTED = r"""--.* | /\*[\s\S]*?(?:\*/|\Z) | {string} | "[^"]*+" | `[^`]*+` | \[[^\[\]\n]*+\]"""
_NAME_BEFORE = re.compile(r"(?i)(\.|\b(table|exists|references)\s+)$")


def fill_placeholders(statement: str, string: str) -> str:
    """Replace each placeholder in a table's name with a plain word. `string` matches a literal.

    >>> fill_placeholders("create table @raw.${prefix}guests (a int default '@b.c')", "'[^']*'")
    "create table raw.guests (a int default '@b.c')"
    """
    if not re.search("[@{$%<:&]", statement):
        return statement

    def fill(found: re.Match[str]) -> str:
        if not found["marked"]:
            return found[0]
        before = statement[max(found.start() - 20, 0) : found.start()]
        rest, is_qualifier = found["rest"], statement.startswith(".", found.end())
        word = "_".join(re.findall(r"\w+", found["marked"])) or "_"
        if is_qualifier or before.endswith("_"):
            return word + rest
        return rest.lstrip("_") or word if _NAME_BEFORE.search(before) else found[0]

    pattern = rf"(?P<marked>{_MARKED})(?P<rest>\w*+) | {_QUOTED.format(string=string)}"
    return re.sub(pattern, fill, statement, flags=re.IGNORECASE | re.VERBOSE)
