"""The protocol, against a real server."""

from dataclasses import replace

import pytest

from omopmap.matching.language_model.consulting import consult
from omopmap.matching.language_model.server import configured_model
from omopmap.schema.cdm import Cdm, CdmTable
from tests.language_model.llama import llama_server
from tests.language_model.mock import KEY
from tests.matching.beliefs import CDM, scores_of
from tests.workspaces import YEAR

pytestmark = pytest.mark.services


def test_llama_cpp_answers_in_our_schema_and_its_refusals_are_explained(configure, tmp_path):
    whole = scores_of({"patient.dob": {YEAR: 0.6}})
    person = CdmTable("person", CDM.fields[:3])  # A tiny CDM keeps the prompt and the reply short.
    grids = {"probability": whole.probability[:, :3], "feeds": whole.feeds[:, :1]}
    small = replace(whole, cdm=Cdm("5.4", (person,)), **grids)
    with llama_server(tmp_path, KEY, context=2048) as url:
        configure(url=url, model="smollm2", key="wrong")
        assert "check OMOPMAP_LLM_KEY" in str(consult(small, configured_model()).consultation)
        configure(key=KEY)
        assert "context may be too small" in str(consult(whole, configured_model()).consultation)
        configure(requests=1)  # The check questions would take a minute.
        asked = consult(small, configured_model()).consultation
    assert asked.answered == 1
