"""Reading format 1, where `logic` also held constants, the domain rule and derived values."""

import re
from typing import Any

from omopmap.schema.constants import constant_value, is_literal
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Kind, sql_text

_TEXT = re.compile(r"""["']|0[0-9]""")
"""How a literal starts if it is text. A number with a leading zero is a code."""


def typed_logic(logic: str, kind: str, column: str, table: str) -> dict[str, Any]:
    """The `logic`, `expression` and `by_domain` that a pair's `logic` of format 1 stands for.

    `column` is the pair's source column and `table` its CDM table. Other text stays a note.

    >>> typed_logic("32817", "constant", "", "measurement")
    {'logic': '', 'expression': '32817', 'by_domain': False}
    """
    rule = f"Only rows whose code is in the {DOMAINS.get(table)} domain."
    lines = logic.split("\n")
    by_domain = rule in lines
    lines, expression = [line for line in lines if line != rule], ""
    if kind == Kind.CONSTANT and is_literal(value := logic.strip()):
        lines, expression = [], sql_text(constant_value(value)) if _TEXT.match(value) else value
    elif kind == Kind.DERIVED and lines == ["The column's name."]:
        lines, expression = [], sql_text(column)
    elif kind == Kind.DERIVED and lines == ["The concept for this column."]:
        lines = []
    return {"logic": "\n".join(lines), "expression": expression, "by_domain": by_domain}
