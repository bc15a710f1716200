import sys

import pytest

from omopmap.cli.app import main
from tests.building.harness import Built
from tests.building.synthea import RULES, VALUES, VOCABULARIES, synthea_options


def test_synthea_builds_from_its_teams_arrows_and_a_few_rules(data, tmp_path, monkeypatch):
    assert len(RULES) + len(VOCABULARIES) + len(VALUES) <= 25
    options = synthea_options(data, tmp_path) | {"out": tmp_path / "cdm.duckdb"}
    monkeypatch.setenv("OMOPMAP_VOCABULARY", str(options.pop("vocabulary")))
    monkeypatch.setattr(
        sys, "argv", ["omopmap", "build", *(f"--{n}={v}" for n, v in options.items())]
    )
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 0
    built = Built(options["out"])
    sizes = {name: len(rows) for name, rows in built.tables().items()}
    expected = {"person": 27, "visit_occurrence": 604, "observation_period": 27, "death": 2}
    assert expected.items() <= sizes.items()
    assert sizes["condition_era"] > 0 < sizes["drug_era"]

    def made_from(source, table, prefix):
        codes = f"SELECT code FROM read_csv('{options['data']}/{source}.csv', all_varchar = true)"
        query = f"SELECT count_if({prefix}_concept_id > 0), count_if({prefix}_concept_id = 0) "
        return built(f"{query} FROM {table} WHERE {prefix}_source_value IN ({codes})")[0]

    assert made_from("conditions", "condition_occurrence", "condition") == (77, 4)
    assert made_from("conditions", "observation", "observation") == (362, 0)
    assert made_from("medications", "drug_exposure", "drug") == (663, 0)
    assert made_from("immunizations", "drug_exposure", "drug") == (28, 1)
    for table in ("condition_occurrence", "drug_exposure", "procedure_occurrence", "measurement"):
        joined = f"{table} e JOIN visit_occurrence v USING (visit_occurrence_id, person_id)"
        # The 75 quality-of-life scores belong to no encounter.
        unlinked = 75 * (table == "measurement")
        assert built(f"SELECT count(*) FROM {joined}") == [(sizes[table] - unlinked,)]
