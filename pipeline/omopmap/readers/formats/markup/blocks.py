"""Reading HTML elements as a sequence of headings, paragraphs and tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import Row, clean
from omopmap.readers.sheets.header_words import is_understood

BOLD, CAPTION, PLAIN = 7, 8, 9
"""The levels of paragraphs, which follow those of the six headings."""
_LEVELS = {f"h{n}": n for n in range(1, 7)} | {"summary": BOLD, "figcaption": CAPTION}
_UNSHOWN = {"head", "script", "style", "template", "nav", "button", "svg", "del", "s", "strike"}
_LINES = {"p", "div", "li", "dt", "dd", "br", "hr", "pre", "section", "td", "th", "tr", *_LEVELS}
_GROUPS = {"thead", "tbody", "tfoot"}
_NAME = re.compile(r"[^\W\d]\w{2,}")
_WIDEST_SPAN = 1000
"""The most columns that HTML lets a cell span."""


class Paragraph(NamedTuple):
    """A paragraph or a heading."""

    text: str
    level: int = PLAIN


class Grid(NamedTuple):
    """A table's rows that are not blank, numbered within the table."""

    rows: list[Row]
    caption: str


def read_blocks(document: Document, root: Element) -> list[Paragraph | Grid]:
    """List the paragraphs and tables under `root`, in order."""
    return list(_BlockReader(document).blocks(root))


def read_span(text: str) -> int:
    """Read the number that an attribute starts with, or 0."""
    return int(found[1]) if (found := re.match(r"\s*([0-9]{1,9})", text)) else 0


class _BlockReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._cells = 0
        """The cells of all tables so far, counting each that a span covers."""

    def blocks(self, element: Element) -> Iterator[Paragraph | Grid]:
        if not _is_shown(element):
            return
        if element.tag == "table" and not _is_layout(element):
            if rows := list(self._rows(element)):
                yield Grid(rows, " ".join(map(_text, element.iterfind("caption"))))
        elif element.tag not in _LEVELS and any(map(_has_blocks, element)):
            yield from _loose(element.text)
            for child in element:
                yield from self.blocks(child)
                yield from _loose(child.tail)
        elif text := " ".join(_text(element).split()):
            yield Paragraph(text, _level(element, text))

    def _rows(self, table: Element) -> Iterator[Row]:
        """Lay cells out as a workbook does: a merged cell's text repeats downwards only."""
        number = 0
        for group in _row_groups(table):
            spanning: dict[int, tuple[str, int, int]] = {}
            for i, line in enumerate(group):
                spanning = {at: span for at, span in spanning.items() if i < span[2]}
                merged, cells = frozenset(spanning), list[str]()
                for cell in _cells(line):
                    while len(cells) in spanning:
                        self._extend(cells, *spanning[len(cells)][:2])
                    text, width = _text(cell), read_span(cell.get("colspan", "")) or 1
                    down = cell.get("rowspan", "")
                    height = len(group) if down == "0" else read_span(down)
                    if height > 1:
                        spanning[len(cells)] = text, width, i + height
                    self._extend(cells, text, width)
                self._finish(cells, spanning)
                number += 1
                if any(cells):
                    yield Row(number, cells, merged, cells)

    def _finish(self, cells: list[str], spanning: dict[int, tuple[str, int, int]]) -> None:
        """Add the cells that reach down from above into the end of a row."""
        self._count(len(spanning) * 10)  # Remembering a span takes the memory of ten cells.
        for at in sorted(at for at in spanning if at >= len(cells)):
            self._count(at - len(cells))
            cells += [""] * (at - len(cells))
            self._extend(cells, spanning[at][0], 1)

    def _extend(self, cells: list[str], text: str, width: int) -> None:
        width = min(width, _WIDEST_SPAN)
        self._count(width)
        cells += [text, *[""] * (width - 1)]

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > limits.CELLS:
            raise self._document.too_large(f"has tables of more than {limits.CELLS:,} cells")


def _has_blocks(element: Element) -> bool:
    return element.tag in _LINES or element.tag == "table" or any(map(_has_blocks, element))


def _loose(text: str | None) -> list[Paragraph]:
    return [Paragraph(words)] if (words := " ".join(clean(text).split())) else []


def _level(paragraph: Element, text: str) -> int:
    if paragraph.tag in _LEVELS:
        return _LEVELS[paragraph.tag]
    if re.match(r"(?i)tab\w*\.? \d[\d.]*([:.]| [-\u2013\u2014]) ", text):
        return CAPTION
    bold = "".join(_text(each) for each in paragraph.iter() if each.tag in ("b", "strong"))
    return BOLD if "".join(bold.split()) == text.replace(" ", "") else PLAIN


def _row_groups(table: Element) -> list[list[Element]]:
    """A table's rows: those of its head, each of its bodies and its foot. No cell spans two."""
    groups = [table, *_parts(table, _GROUPS, {"table"})]
    groups.sort(key=lambda group: {"thead": 0, "tfoot": 2}.get(group.tag, 1))
    return [list(_parts(group, {"tr"}, {"table", *_GROUPS})) for group in groups]


def _cells(row: Element) -> list[Element]:
    return list(_parts(row, {"td", "th"}, {"table", "tr"}))


def _parts(element: Element, wanted: set[str], beyond: set[str]) -> Iterator[Element]:
    """Find rows or cells, even inside a tag that was left open, but not inside those `beyond`."""
    for child in element:
        if child.tag in wanted:
            yield child
        if len(child) and child.tag not in beyond:
            yield from _parts(child, wanted, beyond)


def _is_layout(table: Element) -> bool:
    """Whether a table only arranges other tables on the page, and so has no header."""
    if table.find(".//table") is None:
        return False
    first = next((group[0] for group in _row_groups(table) if group), table)
    headed = any(each.tag in _LEVELS for each in table.iter())
    return headed or len(_cells(first)) < 2 or first.find(".//table") is not None


def _text(element: Element) -> str:
    """The text that an element shows, with a line for each paragraph or list item in it."""
    if not len(element):
        return " ".join(clean(element.text).replace("\xad", "").split())
    lines = clean("".join(_pieces(element))).replace("\xad", "").split("\n")
    text = "\n".join(" ".join(line.split()) for line in lines if line.strip())
    # A superscript after a lone name is a footnote's mark. In `m²` or `10⁹/L` it is not.
    marks = [clean(each.text) for each in element.iter("sup")]
    name = text.removesuffix(marks[0]).rstrip() if len(marks) == 1 else ""
    return name if _NAME.fullmatch(name) else text


def _pieces(element: Element) -> Iterator[str]:
    yield (element.text or "").replace("\n", " ")
    for child in element:
        if child.tag == "table":
            yield from (f"\n{line}\n" for line in _value_lines(child))
        elif _is_shown(child) and child.tag not in ("td", "th", "tr"):
            edge = "\n" * (child.tag in _LINES)
            yield edge + "".join(_pieces(child)) + edge
        yield (child.tail or "").replace("\n", " ")


def _value_lines(table: Element) -> list[str]:
    """Write a table that stands in a cell as a value list: `1 = male`, without its header."""
    lines = (line for group in _row_groups(table) for line in group)
    rows = [list(filter(None, map(_text, _cells(line)))) for line in lines]
    headed = bool(rows) and all(map(is_understood, rows[0]))
    return [" = ".join(row) for row in rows[headed:]]


def _is_shown(element: Element) -> bool:
    """Whether an element is content: not a script, struck out, a footnote's mark or an anchor."""
    if element.tag == "a":
        is_anchor = re.search("headerlink|anchor$|footnote-ref", element.get("class", ""))
        return not is_anchor and (element.text or "").strip() not in ("¶", "#", "§", "🔗")
    return element.tag not in _UNSHOWN and not (element.tag == "sup" and len(element))
