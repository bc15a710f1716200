"""`omopmap diff`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from omopmap.cli.terminal import say, show
from omopmap.schema.cdm import Field
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import DETAILS, Pair
from omopmap.schema.values import ValueRow

if TYPE_CHECKING:
    from omopmap.review.changes import (
        AnswerChange,
        CodeChange,
        ReleaseChange,
        ValueChange,
        VersionChange,
    )


def diff(
    name: Annotated[str, Argument(help="The source's name.")],
    old: Annotated[int | None, Argument(help="Default: the one before NEW.")] = None,
    new: Annotated[int | None, Argument(help="Default: the newest.")] = None,
    dictionary: Annotated[
        bool, Option("--dictionary", help="Compare versions of the dictionary and CDM instead.")
    ] = False,
) -> None:
    """Compare two releases of a source, or two versions of its dictionary."""
    from omopmap.review.changes import ReleaseChange
    from omopmap.service.history import compare_releases, compare_versions
    from omopmap.service.workspaces import read_workspace

    workspace = read_workspace()
    change = (compare_versions if dictionary else compare_releases)(workspace, name, old, new)
    if old is None and change.new == 1:
        say(f"{name} has only one {'version' if dictionary else 'release'}: nothing to compare.")
    elif isinstance(change, ReleaseChange):
        _show_releases(change)
    else:
        show_versions(change)


def _show_releases(change: "ReleaseChange") -> None:
    say(
        f"Release {change.old} to {change.new}: {len(change.added):,} added, "
        f"{len(change.removed):,} removed, {len(change.changed):,} changed."
        + f" Codes that differ: {len(change.values):,}."
        * bool(change.values)
    )
    show("Added", list(map(arrow, change.added)))
    show("Removed", list(map(arrow, change.removed)))
    parts = "target_column", "status", "kind", "by_domain", *DETAILS
    show("Changed", [f"{arrow(b)}: {_changes(a, b, parts)}" for a, b in change.changed])
    show("Codes", [_value_change(each) for each in change.values])


def _value_change(change: "ValueChange") -> str:
    row = change.row
    code = repr(row.code) if row.code else row.field
    answers = " -> ".join(_concepts(rows) for rows in (change.before, change.after))
    return f"{row.source_table}.{row.source_column} {code}: {answers}"


def _concepts(rows: Sequence[ValueRow]) -> str:
    if not rows:
        return "not reviewed"
    named = ", ".join(f"{r.concept_id} {r.concept_name}".strip() for r in rows if r.concept_id)
    without = {None: "no concept", False: "no row", True: "a row with no concept"}
    answer = named or without[rows[0].makes_row]
    return f"{answer} ({rows[0].comment!r})" if rows[0].comment else answer


def _code_change(change: "CodeChange") -> str:
    before, after = change.before, change.after
    what = (
        f"{before.name!r} -> {after.name!r}"
        if before and after
        else "added"
        if after
        else "removed"
    )
    code = next(code.code for code in (before, after) if code)
    return f"{_name(change.column)} {code!r}: {what}{', reopened' * change.reopened}"


def _answer_change(change: "AnswerChange") -> str:
    return f"{change.subject}: {change.reason}"


def show_versions(change: "VersionChange", most: int | None = None) -> None:
    """Print what differs between two versions, with at most `most` lines of each kind."""
    moved = change.old_cdm != change.new_cdm
    cdm = f", CDM {change.old_cdm} to {change.new_cdm}" if moved else ""
    say(f"Dictionary version {change.old} to {change.new}{cdm}.")
    for subject, counts in change.counts.items():
        say(f"Answers on {subject}: {counts}.")
    parts = "type", "description", "primary_key", "references"
    sections = {
        "Added columns": map(_name, change.added),
        "Removed columns": map(_name, change.removed),
        "Changed columns": (f"{_name(b)}: {_changes(a, b, parts)}" for a, b in change.changed),
        "Renamed tables": (f"{a.name} -> {b.name}" for a, b in change.renamed_tables),
        "Renamed columns": (
            f"{_name(a)} -> {_name(b)}" for a, b in change.renamed if a.key[1] != b.key[1]
        ),
        "Added fields": map(_name, change.added_fields),
        "Removed fields": map(_name, change.removed_fields),
        "Renamed fields": (f"{_name(a)} -> {_name(b)}" for a, b in change.renamed_fields),
        "Reopened": (_answer_change(each) for each in change.answers if each.item),
        "Lost": (_answer_change(each) for each in change.answers if not each.item),
        "Codes": map(_code_change, change.codes),
    }
    for title, lines in sections.items():
        show(title, list(lines), most)


def arrow(pair: Pair) -> str:
    source = ".".join(filter(None, (pair.source_table, pair.source_column))) or "constant"
    target = ".".join(filter(None, (pair.target_table, pair.target_column))) or "nothing"
    return f"{source} -> {target}"


def _name(record: Column | Field) -> str:
    return f"{record.table}.{record.name}"


def _changes(before: object, after: object, parts: Sequence[str]) -> str:
    values = ((part, str(getattr(before, part)), str(getattr(after, part))) for part in parts)
    return "; ".join(f"{part} {old!r} -> {new!r}" for part, old, new in values if old != new)
