"""What a dictionary's tables and columns were in its earlier versions."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from omopmap.review.ledger.renames import find_renames
from omopmap.schema.decision import Target
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.names import Key, key

_SQL_PART = re.compile(r"""'[^']*'|(?:("[^"]+"|\w+)\.)?("[^"]+"|\w+\b(?!\s*\())""")
"""A string, or a name with its table if it has one. A function's name does not match."""


@dataclass(frozen=True)
class Lineage:
    """The former names and descriptions of one version's tables and columns."""

    names: Mapping[Key, Key] = field(default_factory=dict)
    """Today's name for each former one. A table stands under an empty column name."""
    forms: Mapping[Column, Key] = field(default_factory=dict)
    """Each column as it was before a change, with its name today."""

    def then(self, before: Dictionary, after: Dictionary) -> "Lineage":
        """The lineage of `after`, where this one is that of `before`."""
        before, after = _differing(before, after), _differing(after, before)
        renames = find_renames(before, after)
        now = {column.key: column.attributes for column in after.columns}
        changed = {c: c.key for c in before.columns if c.attributes != now.get(c.key)}
        return Lineage(
            {was: renames.get(name, name) for was, name in self.names.items()} | renames,
            {was: renames.get(name, name) for was, name in {**self.forms, **changed}.items()},
        )

    @cached_property
    def forms_of(self) -> Mapping[Key, list[Column]]:
        """The earlier forms of each column that has any."""
        found = defaultdict(list)
        for column, name in self.forms.items():
            found[name].append(column)
        return dict(found)

    def reworded(self, target: Target, table: str, dictionary: Dictionary) -> Target:
        """`target` with today's names in its SQL, which was written for the source's `table`."""

        def rename(part: re.Match[str]) -> str:
            if not part[2]:
                return part[0]
            name = key((part[1] or table).strip('"'), part[2].strip('"'))
            i = (
                None
                if name in dictionary.index
                else dictionary.index.get(self.names.get(name, name))
            )
            if i is None:
                return part[0]
            column = dictionary.columns[i]
            names = (column.table, column.name) if part[1] else (column.name,)
            return ".".join(own if own.isidentifier() else f'"{own}"' for own in names)

        expression, filter, join = (
            _SQL_PART.sub(rename, sql) for sql in (target.expression, target.filter, target.join)
        )
        return replace(target, expression=expression, filter=filter, join=join)


def _differing(dictionary: Dictionary, other: Dictionary) -> Dictionary:
    """The tables of `dictionary` that `other` does not have just so. Most versions change few."""
    same = {table.name: table for table in other.tables}
    return Dictionary(tuple(table for table in dictionary.tables if table != same.get(table.name)))
