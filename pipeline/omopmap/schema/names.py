"""How names are compared: they keep the user's spelling, but case is ignored."""

Key = tuple[str, str]


def key(table: str, name: str) -> Key:
    """What identifies a column or a field.

    >>> key("Patient", "DOB")
    ('patient', 'dob')
    """
    return table.casefold(), name.casefold()
