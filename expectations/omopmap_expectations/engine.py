"""Running a suite with Great Expectations, which takes seconds to import."""

import threading

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types import base

from omopmap_expectations import suites
from omopmap_expectations.findings import Finding, ValidationRequest

# Great Expectations keeps its current context in a global.
_one_at_a_time = threading.Lock()


def run_suite(request: ValidationRequest) -> list[Finding]:
    """The expectations that the table fails, in the suite's order. No finding quotes a value."""
    suite = getattr(suites, request.suite)(*request.arguments)
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    with _one_at_a_time:
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
        batches = asset.add_batch_definition_whole_dataframe("whole")
        batch = batches.get_batch({"dataframe": pd.DataFrame(request.columns)})
        outcome = batch.validate(gx.ExpectationSuite("checks", suite), result_format="COMPLETE")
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
