"""Dates that a source writes in a format of its own, such as 31/12/2030."""

import re

from omopmap.etl.relations import RuleError
from omopmap.etl.trees import Tree, sql

_PARTS = {
    "year": (r"%Y|(?i:YYYY)", "[0-9]{4}"),
    "name": (r"%b|(?i:MON)", "[0-9]{2}"),
    "month": (r"%-?m|MM|mm", "[0-9]{1,2}"),
    "day": (r"%-?d|(?i:DD)", "[0-9]{1,2}"),
    "hour": (r"%-?H|(?i:HH24)", "[0-9]{1,2}"),
    "minute": (r"%M|(?i:MI)", "[0-9]{2}"),
    "second": (r"%S|(?i:SS)", "[0-9]{2}"),
}
_TOKEN = re.compile(
    "|".join(f"(?P<{part}>{sign})" for part, (sign, _) in _PARTS.items()) + "|.", re.S
)
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"


def date_in_format(text: Tree, form: str) -> Tree:
    """Build SQL that parses `text` in a STRPTIME or TO_DATE format, giving NULL on failure."""
    pattern, found = "", list[str]()
    for token in _TOKEN.finditer(form):
        if token.lastgroup:
            pattern += f"({_PARTS[token.lastgroup][1]})"
            found.append(token.lastgroup)
        elif token[0] in "-/.:, T":
            pattern += f"[{token[0]}]"
        else:
            found.clear()
            break
    if "name" in found:
        found[found.index("name")], text = "month", sql("UPPER(:a)", a=text)
        for number, month in enumerate(_MONTHS.split(), 1):
            text = sql("REPLACE(:a, :month, :number)", a=text, month=month, number=f"{number:02}")
    if "year" not in found or len(set(found)) < len(found):
        raise RuleError(
            "Write a date's format with %Y, %m or %b, %d, %H, %M and %S, such as '%d/%m/%Y'. "
            "It needs a year of four digits."
        )
    parts = dict.fromkeys(("month", "day"), "01") | dict.fromkeys(
        ("hour", "minute", "second"), "00"
    )
    parts |= {part: f"\\{number}" for number, part in enumerate(found, 1)}
    iso = "{year}-{month}-{day} {hour}:{minute}:{second}".format(**parts)
    template = "ETL_READ_TIMESTAMP(ETL_REWRITE(:a, :pattern, :iso))"
    tree: Tree = sql(template, a=text, pattern=f"^{pattern}$", iso=iso)
    return tree
