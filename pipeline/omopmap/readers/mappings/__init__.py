"""The forms that an existing mapping comes in. Each gives claims, which `mapping` checks."""
