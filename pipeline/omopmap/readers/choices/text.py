"""Finding a list such as "1 = male, 2 = female" in a text."""

import re
from collections.abc import Sequence
from itertools import pairwise

from omopmap.schema.codes import Code

_LONGEST_TEXT = 20_000
_LONGEST_NAME = 120
_NUMBER = r"-?[0-9]{1,6}"
_SHORT = rf"{_NUMBER}(?:\.[0-9]+)?|[A-Z][A-Z0-9]{{0,3}}|[a-z]"
_QUOTED = r"""'[^'\n]{1,20}'|"[^"\n]{1,20}\""""
_BETWEEN = r"(?:[,;|/\n]|\bor\b|\band\b)"
_ITEM = r"(?:^|(?<=[,;|/\n(\[{:]))[ \t*•]*(?:- |or |and )?"
"""Where an item can start: after a delimiter, and any bullet."""
_WORD = r"""(?:(?<![^\s,;|/(\[{:])|(?<=^['"]))"""
_SIGNS = re.compile(r"[0-9]+|[=:→]|->| [-\u2013] ")
"""Every list has two of these, and most descriptions do not."""
_SURE = [
    re.compile(rf"{_WORD}({_SHORT}|{_QUOTED}) *(?:=>|->|→|=(?![<=]))"),
    re.compile(rf"{_WORD}({_NUMBER}|[A-Z]{{1,2}}|{_QUOTED}) *:(?![0-9/\\])"),
]
_NUMBERED = [
    re.compile(rf"{_WORD}({_NUMBER}) ?[-\u2013] ?(?=[^\W\d])"),
    re.compile(rf"{_WORD}\(?({_NUMBER})(?:\)|\.) (?=[^\W\d])"),
    re.compile(rf"{_WORD}({_NUMBER}) (?:for|is|if|means) "),
    re.compile(rf"{_ITEM}({_NUMBER}),? +(?=[^\W\d])"),
]
"""Ways to write an item that prose has too. Their codes must count up from 0 or 1."""
_LETTERED = re.compile(rf"{_WORD}([A-Z]) [-\u2013] ")
_ANY_CODE = re.compile(r"(?:^|(?<=[,;|\n])) *([^\s,;|=:]{1,30}) *(?:=|:| [-\u2013] )")
_PIPED = re.compile(r"(?:^|(?<=[|\n])) *([^\s,|]{1,30}) *,")
_REVERSED = re.compile(
    r"([^\W\d][^=,;|:(\n]{0,40}?) *(?:= *([0-9]+)|\(([0-9]+)\))(?= *(?:[,;|\n)]|$))"
)
_END = re.compile(r"\n|(?<=[^\W\d]{2}|.[)\d])\.(?:\s|$)|[,;]? etc\b|;")
_TRAILING = re.compile(r"(?:[\s,;|/.*•]|\b(?:or|and)|(?<=\s)-)++$")
_RANGE = re.compile(r"^or |\b(to|until|through|bis)$|\.\.|[<>]\s*$|\s[+*]$|=")
_EXAMPLE = re.compile(r"(?i)(\be\.?g\b|\bexamples?\b|\bsuch as\b|\bz\. ?B\b)\W*$")
_NO_CODES = {"NB", "PK", "FK", "ID", "PS", "EG", "EX"}
_SETTINGS = re.compile(r"(?i).*\b(min|max|default|len|size|width|precision|scale)\w*")


def find_list(text: str, *, declared: bool = False) -> tuple[str, tuple[Code, ...]]:
    """Split a text into its question and the codes that it lists, of which there may be none.

    In a `declared` cell, which is known to list values, any word can be a code.

    >>> question, codes = find_list("Sex (1 = male; 2 = female)")
    >>> question, [(each.code, each.name) for each in codes]
    ('Sex', [('1', 'male'), ('2', 'female')])
    """
    if len(text) > _LONGEST_TEXT or not (declared or _SIGNS.findall(text)[1:]):
        return text, ()
    patterns = [*[_PIPED, _ANY_CODE] * declared, *_SURE, _LETTERED, *_NUMBERED]
    found = []
    for pattern in patterns:
        marks = list(pattern.finditer(text))
        if marks[1:] and (codes := _items(text, marks)) and _is_list(text, marks, codes, declared):
            found.append((text[: marks[0].start()].rstrip(" \n([{:;,-").lstrip("'"), codes))
    return max(found, key=lambda each: len(each[1])) if found else _reversed_list(text)


def _items(text: str, marks: Sequence[re.Match[str]]) -> tuple[Code, ...]:
    """Pair each mark's code with the text up to the next mark."""
    names = [text[a.end() : b.start()] for a, b in pairwise(marks)]
    names.append(_last_name(text[marks[-1].end() :].lstrip()))
    return tuple(
        Code(
            mark[1].strip("'\""), _TRAILING.sub("", name.strip()[: 2 * _LONGEST_NAME]).strip("'\" ")
        )
        for mark, name in zip(marks, names, strict=True)
    )


def _last_name(rest: str) -> str:
    """Cut the last item's name where its sentence or the list's brackets end."""
    rest, depth = _END.split(rest, maxsplit=1)[0], 0
    for i, letter in enumerate(rest):
        depth += (letter in "([{") - (letter in ")]}")
        if depth < 0:
            return rest[:i]
    return rest


def _is_list(
    text: str, marks: Sequence[re.Match[str]], codes: Sequence[Code], declared: bool
) -> bool:
    """Whether what the marks cut out reads as codes with their names."""
    keys, names, pattern = [c.code for c in codes], [c.name for c in codes], marks[0].re
    if len(set(keys)) < len(keys) or len({name.lower().rstrip("s") for name in names}) < 2:
        return False
    if not all(name and len(name) <= _LONGEST_NAME and "\n" not in name for name in names):
        return False
    if _EXAMPLE.search(text[: marks[0].start()][-30:]):
        return False
    if declared and not marks[0].start():
        return not any(re.search(r"(?<![<>])=", name) for name in names)
    worded = sum(bool(re.search(r"[^\W\d]", name)) for name in names)
    if 2 * worded <= len(names) or any(map(_is_broken, names)):
        return False
    if pattern is _SURE[0]:
        return True
    delimited = all(re.search(rf"{_BETWEEN}[\s*•-]*$", text[: m.start(1)][-9:]) for m in marks[1:])
    if pattern in (_SURE[1], _LETTERED):
        return delimited and _NO_CODES.isdisjoint(keys)
    numbered = all(re.fullmatch(_NUMBER, key) for key in keys)
    counts = numbered and sorted(map(int, keys))[:2] in ([0, 1], [1, 2])
    return counts and (pattern in _NUMBERED[:2] or (delimited and "," not in "".join(names)))


def _is_broken(name: str) -> bool:
    """Whether a name is the end of a range, part of a formula, or runs into another sentence."""
    name = re.sub(r"[<>]=", "", name)
    return bool(_RANGE.search(name) or re.search(r"[a-z]{3}\. [A-Z]", name))


def _reversed_list(text: str) -> tuple[str, tuple[Code, ...]]:
    """Read a list with each name first: "male = 1, female = 2" or "no (0), yes (1)"."""
    items = list(_REVERSED.finditer(text)) if text.count("=") + text.count("(") > 1 else []
    codes = tuple(Code(item[2] or item[3], item[1].strip()) for item in items)
    numbers = sorted(int(each.code[:9]) for each in codes)
    adjacent = all(len(text[a.end() : b.start()].strip()) < 2 for a, b in pairwise(items))
    counts = numbers[:2] in ([0, 1], [1, 2]) and len(set(numbers)) == len(numbers)
    question = text[: items[0].start()] if items else ""
    # Without a colon or a bracket, the question would run into the first name.
    opened = not question.strip() or question.rstrip(" ")[-1] in ":(\n"
    if not (counts and adjacent and opened) or any(_SETTINGS.fullmatch(c.name) for c in codes):
        return text, ()
    return question.rstrip(" \n(:"), codes
