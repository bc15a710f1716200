"""Short names for content."""

import hashlib


def digest(*records: object) -> str:
    """A hash of records whose `repr` is the same in every process: none may hold a set."""
    return hashlib.sha256(repr(records).encode()).hexdigest()[:16]
