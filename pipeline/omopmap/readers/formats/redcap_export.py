"""Describing a scan of a REDCap project's export with that project's dictionary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omopmap.readers.formats.redcap import FORMAT
from omopmap.readers.listing import Listing
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, checkbox_column

_STATUSES = Code("0", "Incomplete"), Code("1", "Unverified"), Code("2", "Complete")


def onto_exports(listings: Sequence[Listing]) -> list[Listing]:
    """Make each REDCap dictionary describe its export, where another input defines that.

    The export is one table with the fields of all forms, so the forms add no tables of their own.
    """
    defining = [it for it in listings if it.format != FORMAT and not it.describes]
    return [_onto(it, defining) or it if it.format == FORMAT else it for it in listings]


def _onto(project: Listing, others: Sequence[Listing]) -> Listing | None:
    exported = {column.name.casefold(): (column, field) for column, field in _exported(project)}
    described, used = Listing(project.document, FORMAT, describes=True), set[str]()
    for table in (table for other in others for table in other.dictionary().tables):
        own = [column for column in table.columns if not column.key[1].startswith("redcap_")]
        known = [(it, *found) for it in own if (found := _find(exported, it.key[1]))]
        if 2 * len(known) > len(own) and any(column.primary_key for _, column, _ in known):
            for scanned, column, field in known:
                described.add_column(replace(column, table=table.name, name=scanned.name))
                used.add(field)
    if not described.size:
        return None
    described.notes = project.notes
    if absent := [it.name for it in project.dictionary().columns if it.name not in used]:
        described.note(f"passed over fields that the export lacks: {', '.join(absent)}")
    return described


def _find(exported: dict[str, tuple[Column, str]], name: str) -> tuple[Column, str] | None:
    """Find a column of the export. A choice that the dictionary lacks gets its checkbox's label."""
    return exported.get(name) or exported.get(name.partition("___")[0])


def _exported(project: Listing) -> Iterator[tuple[Column, str]]:
    """Yield each column that REDCap can export, with the name of the field that it is from."""
    for form in project.dictionary().tables:
        about = f"Whether the form {form.name} is complete"
        codes = tuple(replace(status, context=about) for status in _STATUSES)
        yield Column(form.name, f"{form.name}_complete", "category", about, codes=codes), ""
        for field in form.columns:
            if field.type != "checkbox":
                yield field, field.name
                continue
            yield replace(field, type="boolean", codes=()), field.name
            for choice in field.codes:
                name = checkbox_column(field.name, choice.code)
                about = f"{field.description} (choice={choice.name})"
                yield Column(form.name, name, "boolean", about), field.name
