"""Scoring from graphs that hold no weights, and from folders that have no graphs."""

import hashlib
import shutil
import socket
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from omopmap.errors import OmopmapError
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import BUNDLED, WEIGHTS, Model
from omopmap.matching.outline import SourceOutline
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.training.evaluation import baselines
from omopmap_models.smat import hub
from omopmap_models.smat.config import MINILM
from omopmap_models.smat.export import export
from omopmap_models.smat.graphs import pretrained_weights, trained_weights
from omopmap_models.smat.network import Smat
from omopmap_models.smat.onnx_engine import OnnxEngine
from omopmap_models.smat.tokens import Text
from omopmap_models.smat.torch_engine import TorchEngine
from tests.matching.folders import in_first_format
from tests.workspaces import dictionary_of

SOURCE, CDM = dictionary_of(), Cdm("small", load_cdm().tables[:2])
BUNDLED_MODEL = Model.load(BUNDLED)
SMALLER = replace(
    BUNDLED_MODEL.config, units=8, hidden=16, frozen_layers=5, context_layers=1, source_layers=1
)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def smaller(tmp_path_factory):
    """A model of other sizes with random weights, stored as 0.1.0 did: with no graphs."""
    torch.manual_seed(0)
    network, folder = Smat.pretrained(SMALLER), tmp_path_factory.mktemp("smaller")
    for weight in network.trainable().values():
        weight.data += 0.02 * torch.randn_like(weight)
    sha256 = hashlib.sha256(weights := network.weights()).hexdigest()
    replace(BUNDLED_MODEL, config=SMALLER, weights_sha256=sha256).save(folder, {WEIGHTS: weights})
    return folder


def test_the_graphs_of_an_untrained_network_run_any_weights_of_its_configuration(smaller):
    graphs = export(Smat.pretrained(SMALLER))
    assert sum(map(len, graphs)) < 500_000
    light = OnnxEngine(
        SMALLER, graphs, pretrained_weights(MINILM) | trained_weights(smaller / WEIGHTS)
    )
    heavy = TorchEngine(Matcher(smaller).network())
    texts = [Text("birth date " * n, "of the patient " * (4 - n)) for n in range(5)]
    rows = heavy.encode(texts)
    assert np.allclose(light.encode(texts), rows, atol=1e-4)
    outline = SourceOutline(SOURCE, load_lexicon()).arrays()
    source = rows[np.arange(len(outline.facts)) % len(rows)]
    assert np.allclose(light.relate(source, outline), heavy.relate(source, outline), atol=1e-4)
    grid = rows, np.array([0, 0, 0, 3, 3]), rows[:4], rows[1:2]
    for ours, theirs in zip(light.score(*grid), heavy.score(*grid), strict=True):
        assert np.allclose(ours, theirs, atol=1e-4)


def test_a_folder_without_graphs_needs_torch_only_for_other_sizes(smaller, tmp_path, monkeypatch):
    assert np.isfinite(Matcher(smaller).score(SOURCE, CDM).probability).all()
    monkeypatch.setitem(sys.modules, "torch", None)
    old = Matcher(in_first_format(tmp_path / "model")).score(SOURCE, CDM)
    assert np.isfinite(old.probability).all()
    with pytest.raises(OmopmapError, match=r"no ONNX graphs.*pip install '\.\[train\]'"):
        Matcher(smaller).score(SOURCE, CDM)


def test_the_baseline_is_the_hubs_encoder_untouched():
    untrained = TorchEngine(Smat.pretrained(replace(BUNDLED_MODEL.config, units=0)))
    left, right = (
        torch.from_numpy(untrained.encode([baselines._text(each) for each in side]))
        for side in (SOURCE.columns, CDM.fields)
    )
    cosine = torch.cosine_similarity(left[:, None], right[None], dim=2)
    assert np.allclose(baselines.untrained_embedding(SOURCE, CDM), cosine, atol=1e-5)


def test_a_downloaded_encoder_is_found_with_no_network(monkeypatch):
    folder, attempts = hub.encoder_folder(MINILM), []
    for name in ("getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, lambda *arguments, **_: attempts.append(arguments))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", attempts.append)
    assert (hub.encoder_folder(MINILM), attempts) == (folder, [])


def test_a_failed_download_says_how_to_do_without(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("407 from http://user:secret@proxy")

    monkeypatch.delenv("OMOPMAP_ENCODERS", raising=False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(OSError, match="OMOPMAP_ENCODERS") as raised:
        hub.encoder_folder(replace(MINILM, name="nobody/nothing"))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_encoder_says_what_to_do(tmp_path, monkeypatch, file):
    copy = shutil.copytree(hub.encoder_folder(MINILM), tmp_path / "all-MiniLM-L6-v2")
    (copy / file).write_bytes((copy / file).read_bytes()[:1000])
    monkeypatch.setenv("OMOPMAP_ENCODERS", str(tmp_path))
    with pytest.raises(OmopmapError, match=r"encoder in .* is damaged.*copy it again"):
        Matcher().score(SOURCE, CDM)
    shutil.rmtree(copy)  # It is 90 MB.
