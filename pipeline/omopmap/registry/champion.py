"""The models that a run uses. MLflow is imported only once a workspace has registered one."""

from pathlib import Path

from omopmap.errors import InputError
from omopmap.matching.calibrator import Calibrator
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.matcher import Matcher
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import BUNDLED, CHAMPION, Registry
from omopmap.store.workspace import Workspace


def resolve(workspace: Workspace, kind: str = ModelKind.MATCHER, ref: str = CHAMPION) -> str:
    """What an alias points to now: a version's number, or `bundled`."""
    registry = Registry(workspace, ModelKind(kind))
    return BUNDLED if _is_bundled(registry, ref) else str(registry.get(ref).number)


def matcher_state(workspace: Workspace) -> tuple[str, str]:
    """A value that changes when the champion or the lexicon does. It is cheap enough to poll."""
    try:
        lexicon = load_lexicon().digest
    except InputError as error:  # This is a change too: the run that follows reports the fault.
        lexicon = str(error)
    return resolve(workspace), lexicon


def load_matcher(workspace: Workspace, ref: str = CHAMPION) -> Matcher:
    """The matcher that `ref` names now: an alias, a version's number or `bundled`."""
    return Matcher(folder_of(Registry(workspace, ModelKind.MATCHER), ref))


def load_calibrator(workspace: Workspace, ref: str = CHAMPION) -> Calibrator:
    return Calibrator(folder_of(Registry(workspace, ModelKind.CALIBRATOR), ref))


def folder_of(registry: Registry, ref: str) -> Path:
    if _is_bundled(registry, ref):
        return registry.kind.bundled
    return registry.folder(registry.get(ref))


def _is_bundled(registry: Registry, ref: str) -> bool:
    return ref == BUNDLED or (ref == CHAMPION and not registry.started)
