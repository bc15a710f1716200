import pytest

from omopmap.errors import InputError
from omopmap.readers.values import read_values
from tests.exports.mappings import example

HEADER = "source_table,source_column,code,concept_id,status\n"


def read(tmp_path, text):
    (tmp_path / "values.csv").write_text(text)
    return read_values(tmp_path / "values.csv", example().dictionary)


def test_only_decided_rows_count_and_codes_stay_text(tmp_path):
    rows = [
        "007,1,reviewed",
        "007,2.0,Reviewed",
        "NA,0,reviewed",
        "x,3,proposed",
        "y,,reviewed",
        ",4,reviewed",
    ]
    found = read(tmp_path, HEADER + "\n".join(f"Patients,SEX,{row}" for row in rows))
    assert found == {("patients", "sex"): {"007": (1, 2), "NA": (0,), "sex": (4,)}}


def test_each_fault_is_given_with_its_row(tmp_path):
    rows = "patients,gender,F,1,reviewed\npatients,sex,F,female,reviewed\npatients,sex,M,1,ok"
    with pytest.raises(InputError) as refused:
        read(tmp_path, HEADER + rows)
    assert [fault.row for fault in refused.value.faults] == [2, 3, 4]
