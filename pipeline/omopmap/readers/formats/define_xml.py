"""CDISC's define.xml, versions 1.0, 2.0 and 2.1. A dataset is a table, and a variable a column."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

from omopmap.readers.document import Document
from omopmap.readers.elements import xml_root
from omopmap.readers.listing import Listing, some
from omopmap.readers.sheets.grid import clean
from omopmap.readers.syntax import Syntax
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column


def read(document: Document) -> Listing | None:
    """List the datasets' variables, keys and code lists. Return None for another format."""
    if document.syntax is not Syntax.XML or (root := xml_root(document)).tag != "ODM":
        return None
    metadata = root.find("Study/MetaDataVersion")
    # Other ODM files define the forms of a study, or hold its patients' rows.
    if metadata is None or not (metadata.get("DefineVersion") or metadata.find("FormDef") is None):
        raise document.error(
            "This ODM file is not a define.xml: it defines no datasets. Nothing of it was kept.",
            "Give the study's define.xml, or its data dictionary as a spreadsheet.",
        )
    listing = Listing(document, "CDISC define.xml")
    lists = {each.get("OID"): _codes(each) for each in metadata.iterfind("CodeList")}
    variables = {item.get("OID"): _variable(item, lists) for item in metadata.iterfind("ItemDef")}
    undefined = []
    for dataset in metadata.iterfind("ItemGroupDef"):
        table = clean(dataset.get("Name"))
        listing.add_table(table, _label(dataset))
        keys = set(re.findall(r"\w+", dataset.get("DomainKeys", "").upper()))  # Version 1.0.
        for link in sorted(dataset.iterfind("ItemRef"), key=_order):
            if (variable := variables.get(link.get("ItemOID"))) is None:
                undefined.append(f"{link.get('ItemOID')} of {table}")
                continue
            is_key = bool(link.get("KeySequence")) or variable.name.upper() in keys
            listing.add_column(replace(variable, table=table, primary_key=is_key))
    if undefined:
        listing.note(f"passed over variables that no ItemDef defines: {some(undefined)}")
    return listing


def _variable(item: Element, lists: dict[str | None, tuple[Code, ...]]) -> Column:
    """Read an ItemDef, which several datasets may share."""
    listed = item.find("CodeListRef")
    codes = () if listed is None else lists.get(listed.get("CodeListOID"), ())
    return Column(
        "", clean(item.get("Name")), clean(item.get("DataType")), _label(item), codes=codes
    )


def _order(link: Element) -> float:
    number = link.get("OrderNumber", "").strip()
    return float(number) if number.isdecimal() else float("inf")


def _label(element: Element) -> str:
    """A dataset's or a variable's label, which version 1.0 has in an attribute."""
    return _translated(element, "Description") or clean(element.get("Label"))


def _codes(code_list: Element) -> tuple[Code, ...]:
    """A list's terms. One that only names an outside dictionary, such as MedDRA, has none."""
    terms = (each for each in code_list if each.tag in ("CodeListItem", "EnumeratedItem"))
    names = {clean(term.get("CodedValue")): _translated(term, "Decode") for term in terms}
    return tuple(Code(code, name) for code, name in names.items() if code)


def _translated(element: Element, child: str) -> str:
    """A child's text in English, or else in its first language."""
    found = element.findall(f"{child}/TranslatedText")
    found.sort(key=lambda each: not each.get("lang", "en").lower().startswith("en"))
    return " ".join(clean(found[0].text).split()) if found else ""
