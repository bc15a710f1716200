"""What each table must be before the next stage takes it. Missing text is empty, never null.

Each description completes "Expected ...", and is what a user reads when the expectation fails.
"""

from typing import Any

from great_expectations import expectations as gxe
from great_expectations.expectations.row_conditions import Column

Suite = list[Any]


def dictionary_suite(most_columns: int) -> Suite:
    """Check a row per column: `table`, `name`, and `key` (the two together, case-folded)."""
    return [
        gxe.ExpectTableRowCountToBeBetween(
            min_value=1, max_value=most_columns, description=f"1 to {most_columns:,} columns"
        ),
        *_named("column"),
    ]


def cdm_suite() -> Suite:
    """Check a row per field: `table`, `name`, `key` and `type`."""
    return [
        gxe.ExpectTableRowCountToBeBetween(min_value=1, description="at least one field"),
        *_named("field"),
        gxe.ExpectColumnValuesToMatchRegex(column="type", regex=r"\S", description="a data type"),
    ]


def scores_suite(fields: int) -> Suite:
    """Check a row per source column.

    Its columns are `fields` (how many scores it has), the `lowest` and `highest` score, `nothing`,
    and `finite` (whether the matcher's other outputs for it are all finite numbers).
    """
    return [
        _among("fields", [fields], f"a score for each of the CDM's {fields} fields"),
        gxe.ExpectColumnValuesToNotBeNull(column="highest", description="scores that are numbers"),
        _probability("lowest", "no score below 0"),
        _probability("highest", "no score above 1"),
        gxe.ExpectColumnValuesToNotBeNull(column="nothing", description='a score for "nothing"'),
        _probability("nothing", 'a score for "nothing" from 0 to 1'),
        _among("finite", [True], "numbers for its role, its likeness to others and its table"),
    ]


def mapping_suite(statuses: list[str], kinds: list[str]) -> Suite:
    """Check a row per pair.

    Its columns are those of `labels_suite`, then `group`, `status`, `kind`, `probability`,
    `decided_by`, and `only_pair` (whether it is its column's only pair).
    """
    none, settled = Column("kind") == "none", Column("status").is_in(["reviewed", "auto"])
    return [
        *_known_ends(),
        gxe.ExpectCompoundColumnsToBeUnique(
            column_list=["source", "target", "group"],
            description="each pair only once",
            row_condition=Column("status") != "disputed",  # Each side of a dispute has a row.
        ),
        _among("status", statuses, "a known status"),
        _among("kind", kinds, "a known kind"),
        _probability("probability", "a probability from 0 to 1"),
        _among("kind", ["none"], "kind none where there is no target", Column("target") == ""),
        _among("target", [""], "no target for kind none", none),
        _among("kind", ["constant"], "a column for all but constants", Column("source") == ""),
        _among("source", [""], "no column for a constant", Column("kind") == "constant"),
        _among("only_pair", [True], 'no field beside a settled "maps to nothing"', none & settled),
        gxe.ExpectColumnValuesToMatchRegex(
            column="decided_by",
            regex=r"\S",
            description="who or what settled the pair",
            row_condition=settled,
        ),
    ]


def labels_suite() -> Suite:
    """Check a row per label.

    Its columns are `source` and `target` (empty for none), and `in_dictionary` and `in_cdm`
    (whether each of those exists or is empty).
    """
    return [
        gxe.ExpectColumnValuesToMatchRegex(column="source", regex=r"\S", description="a column"),
        *_known_ends(),
        gxe.ExpectTableRowCountToBeBetween(min_value=1, description="at least one label"),
    ]


def _named(what: str) -> Suite:
    return [
        gxe.ExpectColumnValuesToMatchRegex(column="table", regex=r"\S", description="a table name"),
        gxe.ExpectColumnValuesToMatchRegex(
            column="name", regex=r"\S", description=f"a {what} name"
        ),
        gxe.ExpectColumnValuesToBeUnique(column="key", description=f"each {what} only once"),
    ]


def _known_ends() -> Suite:
    return [
        _among("in_dictionary", [True], "a column of the dictionary"),
        _among("in_cdm", [True], "a field of the CDM"),
    ]


def _among(column: str, values: list[Any], description: str, where: Any = None) -> Any:
    return gxe.ExpectColumnValuesToBeInSet(
        column=column, value_set=values, description=description, row_condition=where
    )


def _probability(column: str, description: str) -> Any:
    return gxe.ExpectColumnValuesToBeBetween(
        column=column, min_value=0, max_value=1, description=description
    )
