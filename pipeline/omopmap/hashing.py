"""Short hashes that identify content."""

import hashlib


def digest(*records: object) -> str:
    """Hash the `repr` of records. It must be the same in every process, so none may hold a set."""
    return hashlib.sha256(repr(records).encode()).hexdigest()[:16]
