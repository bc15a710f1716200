"""The tables of Markdown, HTML and Word files, as sheets that are named after their headings.

Markdown and Word are first turned into HTML elements, so that one reader finds the tables.
"""

from omopmap.readers.document import Document
from omopmap.readers.elements import load_html
from omopmap.readers.formats.foreign import refuse_unless_tabular
from omopmap.readers.formats.markup.blocks import read_blocks
from omopmap.readers.formats.markup.headings import named_sheets
from omopmap.readers.formats.markup.markdown import markdown_as_html
from omopmap.readers.formats.markup.word import word_as_html
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.syntax import Syntax


def markup_sheets(document: Document) -> list[Sheet]:
    """Return a sheet for each table in the document, or none for a workbook or plain text.

    Raises InputError for a format that has no rows and columns, such as XML.
    """
    match document.syntax:
        case Syntax.WORD:
            root = word_as_html(document)
        case Syntax.HTML:
            root = load_html(document, document.text)
        case Syntax.MHTML:
            root = load_html(document, _archived_page(document))
        case Syntax.MARKDOWN:
            root = load_html(document, markdown_as_html(document))
        case _:
            refuse_unless_tabular(document)
            return []
    sheets = named_sheets(read_blocks(document, root))
    # Rows with bars and no line under their header are still read, as delimited text.
    if not sheets and not (document.syntax is Syntax.MARKDOWN and "|" in document.text):
        raise document.error(
            f"This {document.syntax.value} has no table.",
            "Put its rows in a table with a header, or copy them into a spreadsheet.",
        )
    return sheets


def _archived_page(document: Document) -> str:
    """Return the HTML of a web archive, such as the `.doc` file that Confluence exports."""
    import email

    try:
        parts = list(email.message_from_bytes(document.content).walk())
    except RecursionError:
        raise document.too_deep() from None
    pages = (it.get_payload(decode=True) for it in parts if it.get_content_type() == "text/html")
    content = b"".join(page for page in pages if isinstance(page, bytes))
    return document.part(content).text if content else ""
