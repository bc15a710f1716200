from hypothesis import given
from hypothesis import strategies as st

from omopmap.schema.dictionary import Column
from omopmap.schema.series import Stem, find_series, series_labels


def columns(names, table="t"):
    return [Column(table, name) for name in names.split()]


def test_a_series_has_three_columns_of_one_table_in_any_case():
    found = series_labels(columns("DX1 dx02 Dx3 address1 address2") + columns("dx4", "other"))
    assert found == [0, 0, 0, 1, 2, 3]


def test_the_number_that_runs_tells_series_apart():
    found = find_series(columns("icd9_1 icd9_2 icd9_3 icd10_1 icd10_2 icd10_3"))
    assert (found[1], found[5]) == ((Stem("t", "icd9_", ""), 2), (Stem("t", "icd10_", ""), 3))


@given(st.sets(st.integers(0, 10**6), min_size=3, max_size=20).map(list))
def test_any_numbers_in_any_order_make_one_series(numbers):
    found = find_series([Column("t", f"dx{number}_date") for number in numbers])
    assert found == {i: (Stem("t", "dx", "_date"), n) for i, n in enumerate(numbers)}
