"""Several inputs as one source."""

from collections.abc import Sequence
from dataclasses import replace

from omopmap.readers.listing import Listing, fill
from omopmap.readers.spelling import Spellings
from omopmap.schema.dictionary import Column


def merge(listings: Sequence[Listing]) -> Listing:
    """Join the listings that define tables, and then lay those that describe them on top.

    A describing listing adds no column to what a scan, DDL or database defines: what does not
    match is noted. One that shares nothing with them is a further part of the source.
    """
    ordered = sorted(listings, key=lambda listing: (listing.describes, not listing.size))
    whole = Listing(ordered[0].document, "source")
    defined = False
    for listing in ordered:
        if not (defined and listing.describes):
            _join(whole, listing)
        elif not _describe(whole, listing):
            listing.note("shares no table with the other inputs, so its own tables were added")
            _join(whole, listing)
        defined |= not listing.describes
    for listing in ordered:
        if listing.annex:
            _describe(whole, listing.annex)
            listing.notes += listing.annex.notes
    for folded, table in whole.tables.items():
        if not whole.columns[folded]:
            owner = next(listing for listing in ordered if folded in listing.tables)
            owner.note(f"passed over table {table.name}, which has no columns")
    return whole


def _join(whole: Listing, listing: Listing) -> None:
    tables = Spellings((table.name for table in whole.tables.values()), tables=True)
    for folded, table in listing.tables.items():
        name = whole.add_table(tables.find(table.name) or table.name, table.description).name
        for column in listing.columns[folded].values():
            earlier = whole.add_column(
                column if name == table.name else replace(column, table=name)
            )
            if earlier and earlier.description not in (
                "",
                column.description or earlier.description,
            ):
                listing.note(f"{name}.{column.name} keeps the description of an earlier input")


def _describe(whole: Listing, listing: Listing) -> bool:
    """Put `listing`'s text on the columns of `whole`. False where nothing matches."""
    tables = Spellings((table.name for table in whole.tables.values()), tables=True)
    matched, unmatched = False, []
    for folded, table in listing.tables.items():
        columns = listing.columns[folded]
        if name := tables.find(table.name):
            matched = True
            home = whole.tables[name.casefold()]
            about = table.description or home.description
            whole.tables[name.casefold()] = replace(home, description=about)
            homes = [name.casefold()]
        elif folded in listing.unnamed and len(listing.tables) == 1:
            homes = list(whole.tables)  # A list of names describes them in whatever table.
        else:
            unmatched.append(f"table {table.name}")
            continue
        used = _describe_columns([whole.columns[home] for home in homes], columns)
        matched |= bool(used)
        unmatched += [f"{c.table}.{c.name}" for at, c in columns.items() if at not in used]
    if unmatched:
        listing.note(f"matched nothing that is defined: {', '.join(unmatched)}")
    return matched


def _describe_columns(homes: list[dict[str, Column]], described: dict[str, Column]) -> set[str]:
    """The keys of those of `described` that were found. Their descriptions win."""
    names, used = Spellings(described), set()
    for defined in homes:
        for folded, column in defined.items():
            name = names.find(folded)
            # A loose spelling does not take what belongs to another column.
            if name and (name == folded or name not in defined):
                text = described[name].description or column.description
                defined[folded] = replace(fill(column, described[name]), description=text)
                used.add(name)
    return used
