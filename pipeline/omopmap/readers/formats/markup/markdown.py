"""Markdown, as GitHub shows it."""

import html
import re
from typing import TYPE_CHECKING

from omopmap.errors import InputError
from omopmap.readers import limits
from omopmap.readers.document import Document

if TYPE_CHECKING:
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---\n(?:\w+:.*\n|[ -] .*\n|\n)++---\n")
_FOOTNOTE_MARK = re.compile(r"(?<=\S)\[\^\w{1,20}\](?![+*:{])")
_TAG = re.compile(
    r"(?i)<!--|</?(a|b|br|code|del|details|div|em|font|i|img|kbd|li|mark|ol|p|pre|s|small|span|"
    r"strong|sub|summary|sup|t[dhrt]|u|ul|wbr)(\s|/?>)|</table>|<table\s+\w+="
)
"""Other words in angle brackets are text, as in `array<string>`."""
_RULE = re.compile(r" *+\|?(?: *+:?-++:? *+\|)++ *+(?::?-++:? *+)?")


def markdown_as_html(document: Document) -> str:
    """Render a Markdown file. Raises InputError for a table that would be lost."""
    from markdown_it import MarkdownIt

    text = document.text.replace("\xa0", " ")  # After `#`, a no-break space makes no heading.
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    text = _FOOTNOTE_MARK.sub("", text) if "]:" in text else text
    if sum(map(text.count, "|\n*[<`")) > limits.YAML_NODES:
        raise _too_large(document)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", lambda _, tokens, i, *rest: _tag(tokens[i].content))
    bounded = _Tokens(document)
    parser.core.ruler.before("block", "limit", lambda state: setattr(state, "tokens", bounded))
    tokens = parser.parse(text)
    _check_tables(document, text.split("\n"), tokens)
    return str(parser.renderer.render(tokens, parser.options, {}))


class _Tokens(list["Token"]):
    """The parser's output, within the limit. It pads short rows, so the text's size is no guide."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document

    def append(self, token: "Token") -> None:
        if len(self) == limits.YAML_NODES:
            raise _too_large(self._document)
        super().append(token)


def _too_large(document: Document) -> InputError:
    return document.too_large(f"has more than {limits.YAML_NODES:,} elements")


def _tag(written: str) -> str:
    return written if _TAG.match(written) else html.escape(written)


def _check_tables(document: Document, lines: list[str], tokens: "list[Token]") -> None:
    """Find what Markdown drops in silence: a table with a faulty header, and surplus cells."""
    from markdown_it.rules_block.table import escapedSplit

    def width(line: str) -> int:
        return len(escapedSplit(line.strip(" \t>").removeprefix("|").rstrip("| \t")))

    columns, cut = 0, []
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type == "paragraph_open" and any(map(_RULE.fullmatch, lines[start + 1 : end])):
            raise document.error(
                "A table's header and the line of dashes under it differ in their number of cells.",
                "Give both the same number of bars.",
                start + 1,
            )
        if token.type == "table_open":
            columns = width(lines[start + 1])
        elif token.type == "tr_open" and width(lines[start]) > columns:
            cut.append(str(start + 1))
    if cut:
        document.notes.append(
            f"{document.name}: lines with more cells than their header were cut short: "
            rf"{', '.join(cut[:20])}; write a bar inside a cell as \|"
        )
