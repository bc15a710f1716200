"""No way of using omopmap looks up a name, reaches another machine or leaves a stray file."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from omopmap.matching.matcher import Matcher
from tests.offline.sealed import OTHER_ADDRESS, require_namespaces, sealed

pytestmark = pytest.mark.services

OURS = "home/.omopmap", "home/.cache/omopmap", "home/out"
USES = (
    "commands",
    "dags",
    "servers",
    "imported omopmap onnxruntime",
    "imported omopmap_models onnxruntime",
    "imported omopmap_dags onnxruntime",
    "imported omopmap_review onnxruntime",
    "imported omopmap_expectations.engine",
)
TOO_LATE = "imported onnxruntime omopmap"
LEAK = f"leak {OTHER_ADDRESS}"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """All the programs at once, so that one's waiting overlaps another's work."""
    from huggingface_hub.constants import HF_HUB_CACHE

    require_namespaces()
    Matcher().network()  # Downloads the encoder, the one thing that needs a network.
    python = [sys.executable, "-P", Path(__file__).with_name("programs.py")]
    variables = {"HF_HUB_CACHE": HF_HUB_CACHE, "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(
                sealed(tmp_path_factory.mktemp("sealed"), [*python, *name.split()], **variables)
            )
            for name in (*USES, "after_libraries", TOO_LATE, LEAK)
        }


def test_a_leak_would_be_seen(running):
    assert running[LEAK].contacts() == {OTHER_ADDRESS, "a name server", "telemetry.invalid"}
    assert running[LEAK].strays(*OURS) == {"home/stray"}


@pytest.mark.parametrize("use", USES)
def test_nothing_leaves_and_nothing_is_left_lying(running, use):
    assert running[use].contacts() | running[use].strays(*OURS) == set()


def test_libraries_that_were_imported_first_send_nothing(running):
    assert running["after_libraries"].contacts() == set()


def test_a_sender_that_started_before_the_import_is_reported(running):
    assert "import omopmap first" in running[TOO_LATE].wait()


def test_the_wait_is_long_enough_to_see_that_sender(running):
    assert "a name server" in running[TOO_LATE].contacts()
