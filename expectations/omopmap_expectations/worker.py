"""The process that `validating_in_parallel` starts: pickled requests in, findings out."""

import gc
import pickle
import sys
from contextlib import suppress
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any


def main() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    # The next three lines halve the time to import Great Expectations. They are safe because this
    # process serves only a few requests.
    gc.disable()
    _import_on_first_use("scipy.stats")
    sys.modules["sqlalchemy"] = None  # type: ignore[assignment]  # Optional, and not used here.
    from omopmap_expectations.engine import run_suite

    with suppress(EOFError):
        while True:
            pickle.dump(run_suite(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _import_on_first_use(name: str) -> None:
    """Import a package's module lazily, following the standard library's recipe."""
    spec: Any = find_spec(name)
    spec.loader = LazyLoader(spec.loader)
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    package, _, attribute = name.rpartition(".")
    setattr(sys.modules[package], attribute, module)


if __name__ == "__main__":
    main()
