"""The optional packages that only training needs."""

from importlib.util import find_spec

from omopmap.errors import OmopmapError

_NETWORK_PACKAGES = "torch", "transformers", "onnx"


class MissingExtraError(OmopmapError):
    """The work needs the `train` extra, which is not installed."""


def require_train_extra(work: str, *more_packages: str) -> None:
    """Raise MissingExtraError, naming `work`, if the `train` extra is missing. Imports nothing."""
    if missing := [name for name in (*_NETWORK_PACKAGES, *more_packages) if not find_spec(name)]:
        raise MissingExtraError(
            f"{work} needs omopmap's `train` extra (not installed: {', '.join(missing)}). "
            "In a clone of omopmap, run `make setup` or `pip install '.[train]'`."
        )
