"""What a user should know about a build, beside its counts and checks."""

from collections.abc import Iterator, Mapping

from omopmap.building.counting import Accountant
from omopmap.building.engine import BuildEngine
from omopmap.etl.branches import is_concept
from omopmap.etl.compiler import CompiledEtl
from omopmap.etl.planning import Plan
from omopmap.etl.steps import CDM

_MOST_IDS = 10
_NO_DATE = "is not a date", "is not a year"


def build_notes(
    engine: BuildEngine,
    plan: Plan,
    compiled: CompiledEtl,
    counted: Accountant,
    sizes: Mapping[str, int],
) -> Iterator[str]:
    """What the vocabulary lacks, and the dates and lines that could not be read."""
    concept = engine.locate(CDM, "concept")
    known = engine.execute(f"SELECT DISTINCT LOWER(vocabulary_id) FROM {concept}")
    for name in compiled.vocabulary_ids:
        if (name.lower(),) not in known:
            yield f"The vocabulary has no concept of {name}. Check the name, or download it too."
    yield from _unusable_concepts(engine, plan)
    if sizes.get("drug_exposure") and not sizes.get("concept_ancestor"):
        yield "The vocabulary has no CONCEPT_ANCESTOR.csv, so only ingredients have drug eras."
    for flow in counted.rows():
        undated = sum(rows for why, rows in flow.rejected.items() if why.endswith(_NO_DATE))
        if undated > flow.loaded:
            yield (
                f"Most dates of {flow.source} are not written year first. Give the pair an "
                "expression that says how they are, such as STRPTIME(seen, '%d/%m/%Y')."
            )
    for source in compiled.sources:
        for reason, count in counted.sources[source.name][1].items():
            yield f"{source.table or 'The export'}: {count:,} not read, as {reason}."


def _unusable_concepts(engine: BuildEngine, plan: Plan) -> Iterator[str]:
    """Name the concepts of value maps and constants that the vocabulary lacks or has retired."""
    stated = {
        f"the value map of {table}.{column}": {row.concept_id for row in values.rows} - {0}
        for (table, column), values in plan.values.items()
    }
    constants = dict(_constant_concepts(plan))
    ids = ", ".join(map(str, {0}.union(*stated.values(), *constants.values())))
    found = engine.execute(
        f"SELECT concept_id, COALESCE(invalid_reason, '') FROM {engine.locate(CDM, 'concept')} "
        f"WHERE concept_id IN ({ids})"
    )
    present, retired = {each for each, _ in found}, {each for each, reason in found if reason}
    for place, own in (stated | constants).items():
        fate = " It was not used. Choose another, or a vocabulary that has it." * (place in stated)
        for fault, faulty in (("lacks", own - present), ("has retired", own & retired)):
            if named := ", ".join(map(str, sorted(faulty)[:_MOST_IDS])):
                more = f" and {len(faulty) - _MOST_IDS:,} more" * (len(faulty) > _MOST_IDS)
                yield f"The vocabulary {fault} concept {named}{more}, named by {place}.{fate}"


def rival_concepts(engine: BuildEngine, value_maps: str) -> Iterator[str]:
    """Name the codes that a value map gives several concepts for a field that takes one.

    `value_maps` is that step's table, which must not have been dropped yet.
    """
    found = engine.execute(
        f"SELECT code, MIN(concept_id), MAX(concept_id) FROM {value_maps} "
        "GROUP BY lookup, code HAVING MAX(CASE WHEN part = 1 THEN 1 ELSE 0 END) = 0"
    )
    for code, first, last in sorted(set(found))[:_MOST_IDS]:
        yield (
            f"A value map gives {code!r} both concept {first} and {last}, for a field that takes "
            "one. Neither was used. Keep one."
        )


def _constant_concepts(plan: Plan) -> Iterator[tuple[str, set[int]]]:
    """The concept id of each constant, with words that say where it stands."""
    for branch in plan.branches:
        for name, feed in branch.feeds.items():
            text = feed.term.expression.strip("'")
            if is_concept(name) and text.isdecimal():
                flow = f"{branch.source} -> {branch.target} {branch.group}".strip()
                yield f"the constant for {name} in {flow}", {int(text)}
