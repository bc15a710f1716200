"""How names compare: they keep the user's spelling, and case does not tell them apart."""

Key = tuple[str, str]


def key(table: str, name: str) -> Key:
    """What identifies a column or a field.

    >>> key("Patient", "DOB")
    ('patient', 'dob')
    """
    return table.casefold(), name.casefold()
