from dataclasses import fields, replace

import pytest

from omopmap.errors import OmopmapError
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Pair
from omopmap.schema.release import FORMAT
from omopmap.store import records
from omopmap.store.upgrades import STEPS
from tests.workspaces import YEAR


def test_each_format_has_a_step_to_the_next_and_a_later_one_is_refused():
    assert len(STEPS) == FORMAT - 1
    stored = records.dump(Column("a", "b")).replace(f":{FORMAT},", f":{FORMAT + 1},")
    with pytest.raises(OmopmapError, match="Upgrade omopmap"):
        records.load(Column, stored)


@pytest.mark.parametrize("name", [f.name for f in fields(Pair) if f.name != "status"])
def test_a_drafts_hash_covers_every_attribute_of_a_pair(desk, name):
    desk.decide("patient.born", YEAR)
    draft = replace(desk.draft, pairs=tuple(desk.pairs("patient.born")))
    changed = replace(draft, pairs=(replace(draft.pairs[0], **{name: "other"}),))
    assert changed.digest != draft.digest


@pytest.mark.parametrize("name", [field.name for field in fields(Column) if field.name != "codes"])
def test_a_dictionarys_hash_covers_every_attribute_of_a_column_but_its_codes(name):
    columns = Column("a", "b"), replace(Column("a", "b"), **{name: "other"})
    assert len({Dictionary((Table("a", (column,)),)).digest for column in columns}) == 2
