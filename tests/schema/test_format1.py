import pytest

from omopmap.schema.format1 import typed_logic


@pytest.mark.parametrize(
    ("logic", "expression"),
    [
        ("'O''Hare'", "'O''Hare'"),
        ('"O\'Hare"', "'O''Hare'"),
        ("007", "'007'"),
        ("0.5", "0.5"),
        ("0 until we get race", ""),
        ("'a' or 'b'", ""),
    ],
)
def test_a_number_or_quoted_text_becomes_the_value_and_all_else_stays_a_note(logic, expression):
    typed = typed_logic(logic, "constant", "", "location")
    assert (typed["expression"], typed["logic"]) == (expression, "" if expression else logic)
