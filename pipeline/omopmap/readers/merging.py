"""Merging what several inputs say into one source."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from omopmap.readers.choices.attaching import attach_codes
from omopmap.readers.listing import Listing, Place, fill
from omopmap.readers.spelling import Spellings
from omopmap.schema.dictionary import Column


def merge(listings: Sequence[Listing]) -> Listing:
    """Merge the listings that define tables, then add the text of those that describe them.

    A describing listing adds no column to what a scan, DDL or database defines: what does not
    match is noted. One that shares nothing with them is a further part of the source.
    """
    _refuse_namesakes(listings)
    ordered = sorted(listings, key=lambda listing: (listing.describes, not listing.size))
    whole = Listing(ordered[0].document, "source")
    defined = False
    for listing in ordered:
        if not (defined and listing.describes):
            _join(whole, listing)
        elif listing.tables and not _describe(whole, listing):
            listing.note("shares no table with the other inputs, so its own tables were added")
            _join(whole, listing)
        defined |= not listing.describes
    for listing in ordered:
        if listing.defined_elsewhere:
            _describe(whole, listing.defined_elsewhere)
            listing.notes += listing.defined_elsewhere.notes
    for listing in ordered:
        empty = [t.name for key, t in listing.tables.items() if whole.columns.get(key) == {}]
        if empty:
            # A spreadsheet's list of "files" or "forms" may be a list of patients' documents.
            which = len(empty) if listing.describes else ", ".join(empty)
            listing.note(f"passed over tables that have no columns: {which}")
    attach_codes(whole, listings)
    return whole


def _refuse_namesakes(listings: Sequence[Listing]) -> None:
    """Refuse inputs of one format that have a table of one name in different databases."""
    first: dict[tuple[str, str], tuple[Listing, Place]] = {}
    for listing in listings:
        for folded, place in listing.places.items():
            owner, earlier = first.setdefault((listing.format, folded), (listing, place))
            if earlier.differs(place):
                listing.fault(
                    f"Its table {place} has the same name as {earlier} of {owner.document.name}.",
                    "Give each as a source of its own, or put both in one file.",
                )
        listing.raise_faults()


def _counterparts(whole: Listing, listing: Listing, *, laid_over: bool = False) -> dict[str, str]:
    """Match `listing`'s tables to `whole`'s, one to one. Return `whole`'s name for each key."""
    known = Spellings((table.name for table in whole.tables.values()), tables=True)
    find = known.find_typed if laid_over else known.find
    found = {key: name for key, t in listing.tables.items() if (name := find(t.name))}
    counts = Counter(found.values())
    return {key: name for key, name in found.items() if counts[name] == 1 or name.casefold() == key}


def _join(whole: Listing, listing: Listing) -> None:
    """Add `listing`'s tables to `whole`. Two inputs may spell one name in different case."""
    counterparts = _counterparts(whole, listing)
    for folded, table in listing.tables.items():
        name = whole.add_table(counterparts.get(folded, table.name), table.description).name
        defined, columns = whole.columns[name.casefold()], listing.columns[folded]
        if defined and columns and defined.keys() != columns.keys():
            listing.note(f"joined table {table.name} to an earlier input's, whose columns differ")
        for key, column in columns.items():
            spelt = defined.get(key, column).name
            earlier = whole.add_column(replace(column, table=name, name=spelt))
            if earlier and earlier.description not in (
                "",
                column.description or earlier.description,
            ):
                listing.note(f"{name}.{column.name} keeps the description of an earlier input")


def _describe(whole: Listing, listing: Listing) -> bool:
    """Copy `listing`'s descriptions onto `whole`. Return whether anything matched."""
    counterparts = _counterparts(whole, listing, laid_over=True)
    matched, unmatched = False, []
    for folded, table in listing.tables.items():
        columns = listing.columns[folded]
        if name := counterparts.get(folded):
            matched = True
            home = whole.tables[name.casefold()]
            about = table.description or home.description
            whole.tables[name.casefold()] = replace(home, description=about)
            tables = [name.casefold()]
        elif folded in listing.unnamed and len(listing.tables) == 1:
            # A list with no table name describes its columns in any table.
            tables = list(whole.tables)
        else:
            unmatched.append(f"table {table.name}" if columns else "a table with no columns")
            continue
        used = _describe_columns([whole.columns[home] for home in tables], columns)
        matched |= bool(used)
        unmatched += [f"{c.table}.{c.name}" for at, c in columns.items() if at not in used]
    if unmatched:
        listing.note(f"matched nothing that is defined: {', '.join(dict.fromkeys(unmatched))}")
    return matched


def _describe_columns(tables: list[dict[str, Column]], described: dict[str, Column]) -> set[str]:
    """Copy descriptions onto the matching columns of `tables`. Return the keys that matched."""
    names, used = Spellings(described), set()
    for defined in tables:
        for folded, column in defined.items():
            name = names.find(folded)
            # Skip a loose match if another column has exactly that name.
            if name and (name == folded or name not in defined):
                text = described[name].description or column.description
                defined[folded] = replace(fill(column, described[name]), description=text)
                used.add(name)
    return used
