"""Map a health database's data dictionary to the OMOP Common Data Model.

docs/python.md walks through these names. Each is imported when it is first used.

>>> import omopmap
>>> omopmap.suggest("examples/dictionary.csv")
<SuggestedMapping of dictionary: 68 columns, ... rows, CDM 5.4>
"""

from importlib import import_module
from typing import TYPE_CHECKING

from omopmap_models.telemetry import disable_telemetry

disable_telemetry()

__all__ = [
    "BuiltCdm",
    "DataDictionary",
    "Hints",
    "OmopmapError",
    "SourceMapping",
    "SuggestedConcepts",
    "SuggestedMapping",
    "WorkspaceClient",
    "build",
    "codes",
    "export",
    "open_workspace",
    "read_dictionary",
    "read_mapping",
    "suggest",
]

if TYPE_CHECKING:
    from omopmap.api.building import BuiltCdm, build
    from omopmap.api.codes import SuggestedConcepts, codes
    from omopmap.api.files import export, read_dictionary, read_mapping, suggest
    from omopmap.api.results import DataDictionary, SourceMapping, SuggestedMapping
    from omopmap.api.workspace import WorkspaceClient, open_workspace
    from omopmap.errors import OmopmapError
    from omopmap.schema.hints import Hints

    __version__: str
else:
    _MODULES = {
        "api.building": ("BuiltCdm", "build"),
        "api.codes": ("SuggestedConcepts", "codes"),
        "api.files": ("export", "read_dictionary", "read_mapping", "suggest"),
        "api.results": ("DataDictionary", "SourceMapping", "SuggestedMapping"),
        "api.workspace": ("WorkspaceClient", "open_workspace"),
        "errors": ("OmopmapError",),
        "schema.hints": ("Hints",),
    }

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
