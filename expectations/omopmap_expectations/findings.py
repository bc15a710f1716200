"""Running a suite on a frame."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
from great_expectations.data_context.types import base

# Great Expectations keeps its current context in a global.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True, slots=True)
class Finding:
    """An expectation that was not met."""

    expected: str
    rows: tuple[int, ...]
    """Positions in the frame, from 0; empty where the fault is the whole frame's."""


def validate(suite: Sequence[Any], frame: Any) -> list[Finding]:
    """The expectations that `frame` fails, in the suite's order. No finding quotes a value."""
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    with _one_at_a_time:
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
        batches = asset.add_batch_definition_whole_dataframe("whole")
        batch = batches.get_batch({"dataframe": frame.reset_index(drop=True)})
        outcome = batch.validate(gx.ExpectationSuite("gate", suite), result_format="COMPLETE")
    failed = {
        result.expectation_config.description: result.result.get("unexpected_index_list", ())
        for result in outcome.results
        if not result.success
    }
    return [
        Finding(expectation.description, tuple(failed[expectation.description]))
        for expectation in suite
        if expectation.description in failed
    ]
