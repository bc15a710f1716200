"""Matchers that are surely worse than the bundled one, and a signed source to measure them on.

They share its weights, so none needs an ONNX export of its own.
"""

from dataclasses import replace

from omopmap.matching.model import BUNDLED, Model, read_files
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.schema.catalogue import load_cdm
from omopmap.store.releases import add_release
from omopmap.store.sources import get_source
from omopmap.training.promotion.challenger import nominate, register
from omopmap.training.promotion.gating import make_champion
from tests.conftest import ROOT
from tests.workspaces import Desk


def spoiled(folder, bias=-9.0):
    """It finds every pair equally unlikely."""
    model = Model.load(BUNDLED)
    pairs = dict.fromkeys(model.structure.pairs, 0.0) | {"bias": bias}
    model = replace(model, structure=replace(model.structure, pairs=pairs))
    model.save(folder, read_files(BUNDLED))
    return folder


def worse_challenger(workspace, folder):
    registry = Registry(workspace, ModelKind.MATCHER)
    version = register(registry, spoiled(folder, -8.0))
    nominate(registry, version, "test", "Spoiled.")
    return version.number


def better_challenger(workspace, folder):
    """Makes a spoiled model the champion, and the bundled one its challenger."""
    registry = Registry(workspace, ModelKind.MATCHER)
    make_champion(registry, register(registry, spoiled(folder)).number, "test", "Spoiled.")
    registry.point("challenger", bundled := register(registry, BUNDLED))
    return bundled.number


def sign_example(workspace, name="example"):
    """Release the example's answers, as if stewards had given them."""
    dictionary = read_dictionary([ROOT / "examples" / "dictionary.csv"]).dictionary
    pairs = read_mapping(ROOT / "examples" / "mapping.csv", dictionary, load_cdm())
    draft = replace(Desk(workspace, name).load(dictionary).draft, pairs=tuple(pairs), open=())
    add_release(workspace, get_source(workspace, name), draft, "lead")
