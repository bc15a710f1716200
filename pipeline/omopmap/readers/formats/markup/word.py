"""Word's `.docx`: its headings, paragraphs and tables, with tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from omopmap.readers.document import Document
from omopmap.readers.elements import load_xml
from omopmap.readers.formats.markup.blocks import read_span
from omopmap.readers.syntax import WORD_TEXT

_STYLES = "word/styles.xml"
_WRAPPERS = {"sdt", "sdtContent", "customXml", "ins", "moveTo"}
_WRAPPERS |= {"hyperlink", "smartTag", "fldSimple", "dir", "bdo"}
"""Elements that only stand around runs, paragraphs, rows or cells."""
_CHARACTERS = {"tab": " ", "noBreakHyphen": "-"}
_BODY_TEXT = "9"
"""The outline level of a paragraph that is no heading."""


def word_as_html(document: Document) -> Element:
    """Turn a Word file's body into HTML elements. Images, comments and links are left out."""
    parts = document.archive.namelist()
    text = load_xml(document, document.unzip(next(filter(WORD_TEXT.fullmatch, parts))))
    styles = load_xml(document, document.unzip(_STYLES)) if _STYLES in parts else Element("")
    root = Element("body")
    for body in text.iterfind("body"):
        _add_blocks(root, body, _style_tags(styles))
    return root


def _style_tags(styles: Element) -> dict[str, str]:
    """Find the HTML tag of each heading and caption style, and of the styles based on them.

    A style's id is translated with Word's language, but its name is not.
    """
    tags, bases = {}, {}
    for style in styles.iterfind("style"):
        name, style_id = _value(style, "name").lower(), style.get("styleId", "")
        if numbered := re.fullmatch("heading ([1-9])", name):
            tags[style_id] = _heading(str(int(numbered[1]) - 1))
        elif level := _value(style, "pPr/outlineLvl"):
            tags[style_id] = _heading(level)
        elif name in ("title", "caption"):
            tags[style_id] = "h1" if name == "title" else "figcaption"
        bases[style_id] = _value(style, "basedOn")
    return {style_id: tags[base] for style_id, base in bases.items() if base in tags} | tags


def _heading(outline_level: str) -> str:
    """The tag for an outline level, which counts from 0. `h1` is kept for the title."""
    return "p" if outline_level == _BODY_TEXT else f"h{min(read_span(outline_level) + 2, 6)}"


def _add_blocks(parent: Element, container: Element, tags: dict[str, str]) -> None:
    for block in _children(container):
        if block.tag == "tbl":
            _add_table(SubElement(parent, "table"), block, tags)
        elif block.tag == "p":
            level = _value(block, "pPr/outlineLvl")
            tag = _heading(level) if level else tags.get(_value(block, "pPr/pStyle"), "p")
            _add_runs(SubElement(parent, tag), block)


def _add_runs(parent: Element, paragraph: Element) -> None:
    for run in _children(paragraph):
        if run.tag != "r" or _is_on(run, "rPr/vanish"):
            continue
        tag = "s" if _is_on(run, "rPr/strike") else "b" if _is_on(run, "rPr/b") else "span"
        if tag != "s" and _value(run, "rPr/vertAlign") == "superscript":
            tag = "sup"
        for piece in run:
            if piece.tag in ("br", "cr"):
                SubElement(parent, "br")
            elif text := piece.text if piece.tag == "t" else _CHARACTERS.get(piece.tag):
                SubElement(parent, tag).text = text


def _add_table(parent: Element, table: Element, tags: dict[str, str]) -> None:
    above: dict[int, Element] = {}
    for row in _children(table):
        if row.tag != "tr" or row.find("trPr/del") is not None:
            continue
        line, merging = SubElement(parent, "tr"), {}
        if position := read_span(_value(row, "trPr/gridBefore")):
            SubElement(line, "td", colspan=str(position))
        for cell in (cell for cell in _children(row) if cell.tag == "tc"):
            span, merge = read_span(_value(cell, "tcPr/gridSpan")) or 1, cell.find("tcPr/vMerge")
            if merge is not None and merge.get("val") != "restart" and position in above:
                top = merging[position] = above[position]
                top.set("rowspan", str(int(top.get("rowspan", "1")) + 1))
            else:
                merging[position] = SubElement(line, "td", colspan=str(span))
                _add_blocks(merging[position], cell, tags)
            position += span
        above = merging


def _children(element: Element) -> Iterator[Element]:
    for child in element:
        yield from _children(child) if child.tag in _WRAPPERS else [child]


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "")


def _is_on(element: Element, path: str) -> bool:
    found = element.find(path)
    return found is not None and found.get("val") not in ("0", "false", "off")
