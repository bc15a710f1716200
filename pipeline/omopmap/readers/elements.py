"""Loading XML and HTML within the limits. No entity is expanded, and no link is followed."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder

from omopmap.readers import limits
from omopmap.readers.document import Document


def xml_root(document: Document) -> Element:
    """The root of an XML file, which is parsed once however many readers look at it."""
    return document.once(_load_whole)


def _load_whole(document: Document) -> Element:
    return load_xml(document, document.content)


def load_xml(document: Document, content: bytes) -> Element:
    """Parse XML that is, or is part of, `document`. Tags and attributes lose their namespaces."""
    from lxml import etree

    parser = etree.XMLParser(target=_XmlBuilder(document), resolve_entities=False, no_network=True)
    try:
        root: Element = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        if content is not document.content:
            raise document.damaged(document.syntax.value) from None
        raise document.error("This is not valid XML.", "Export it again.", error.lineno) from None
    return root


def load_html(document: Document, text: str) -> Element:
    """Parse HTML, closing the tags that its author left open."""
    from lxml import etree

    # Without `huge_tree`, parsing stops in silence at an embedded image of 10 MB.
    parser = etree.HTMLParser(target=_Builder(document), encoding="utf-8", huge_tree=True)
    text = re.sub("(?i)<wbr/?>", "", text)  # libxml2 would wait for its end tag.
    root: Element = etree.fromstring(f"{text}<p>".encode(errors="replace"), parser)
    return root


class _Builder:
    """Builds a tree from a parser's events, and stops as soon as it passes a limit."""

    def __init__(self, document: Document) -> None:
        self.document, self._tree = document, TreeBuilder()
        self._open: list[str] = []
        self._size = 0
        self._root = self._tree.start("document", {})
        self.data = self._tree.data

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(_local(tag))
        self._size += 1
        if len(self._open) > limits.NESTING:
            raise self.document.too_deep()
        if self._size > limits.YAML_NODES:
            raise self.document.too_large(f"has more than {limits.YAML_NODES:,} elements")
        self._tree.start(self._open[-1], {_local(name): it for name, it in attributes.items()})

    def end(self, _: str) -> None:
        if self._open:
            self._tree.end(self._open.pop())

    def close(self) -> Element:
        return self._root


class _XmlBuilder(_Builder):
    def doctype(self, *_: object) -> None:
        raise self.document.error(
            "This XML has a DOCTYPE, which can refer to other files and is not read.",
            "Delete the DOCTYPE declaration.",
        )

    def close(self) -> Element:
        return next(iter(self._root), self._root)


def _local(name: str) -> str:
    return name.rpartition("}")[2]
