"""The report of a build, from counts that are given."""

from dataclasses import replace
from itertools import pairwise

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from omopmap.building.checks.kinds import Check, CheckResult
from omopmap.building.report.page import build_report
from omopmap.building.report.sankey import sankey
from omopmap.building.result import BuildResult, CodeCount, FieldCount, RowCount, UnmappedCode

CHECKS = (
    CheckResult(Check.REQUIRED, "person", "year_of_birth", 0, 40),
    CheckResult(Check.MAPPED, "person", "race_concept_id", 2, 40),
    CheckResult(Check.AFTER_BIRTH, "observation", "observation_date", 3, 30),
)


def counts(source="dx", reason="no person", code="X9", group=""):
    written = {"condition_occurrence": 1200, "observation": 30}
    target = "condition_occurrence"
    return BuildResult(
        rows=(RowCount(source, target, group, 1250, 1200, {"deleted": 43}, {reason: 7}, written),),
        links=(FieldCount(source, target, "visit_occurrence_id", reason, 4),),
        values=(),
        codes=(CodeCount(source, "icd", target, "f", 1200, 900, (UnmappedCode(code, 280, 9),)),),
        tables={"person": 40, **written, "death": 0, "concept": 5000},
        notes=(reason,),
    )


def page(result, checks=CHECKS, name="ward"):
    html = build_report(replace(result, checks=checks), name=name, version="5.4", origin=name)
    return BeautifulSoup(html, "html.parser")


def texts(soup, selector):
    return [" ".join(found.get_text().split()) for found in soup.select(selector)]


def test_rows_and_codes_are_accounted_for():
    soup = page(counts())
    assert texts(soup, ".tiles b") == ["40", "1,230", "43", "7", "75%"]
    assert texts(soup, "[aria-labelledby=rows] .counts li") == [
        "1,200 loaded, as 1,200 in condition_occurrence, 30 in observation",
        "43 filtered: deleted",
        "7 rejected: no person",
    ]
    assert texts(soup, "path title") == [
        f"dx → {end}"
        for end in ("condition_occurrence: 1,200", "observation: 30", "filtered: 43", "rejected: 7")
    ]
    assert texts(soup, "[aria-labelledby=codes] li") == [
        "X9 rows: 280, people: 9",
        "Rows with codes that are not named: 20",
    ]
    tables = texts(soup, "[aria-labelledby=tables] tbody th")
    assert tables == ["person", "condition_occurrence", "observation"]


def test_a_check_is_passed_failed_or_had_no_rows():
    soup = page(counts())
    assert texts(soup, ".verdict p") == [
        "Every fatal check passed.",
        "Other checks that failed: 1.",
    ]
    rows = texts(soup, ".checks tr")
    assert len(rows) == len(Check)
    assert [row for row in rows if not row.endswith("no rows")] == [
        "Required fields are filled passed",
        "Few concepts are 0 (5% allowed) "
        "person.race_concept_id: 2 of 40 rows have concept 0 (5%, allowed) passed",
        "Nothing starts before birth (1% allowed) "
        "observation.observation_date: 3 of 30 rows are before birth (10%) failed",
    ]


def test_one_fatal_row_in_a_million_is_the_headline():
    soup = page(counts(), [CheckResult(Check.PRIMARY_KEY, "person", "person_id", 1, 10**6)])
    assert texts(soup, ".verdict.failed b") == ["This CDM was not kept."]
    assert texts(soup, "#fatal li") == ["person.person_id: 1 of 1,000,000 rows repeat an id (<1%)"]


def test_a_build_of_nothing_has_a_report():
    soup = page(BuildResult((), (), (), (), {}), ())
    assert texts(soup, ".tiles b") == ["0"] * 4


@pytest.mark.parametrize("text", ["</title></svg><script>a()</script>", '"><img src=x>', "{{ 1 }}"])
def test_users_text_stays_text(text):
    def tags(soup):
        return [(tag.name, tag.attrs.keys()) for tag in soup.find_all()]

    soup = page(counts(text, text, text, text), name=text)
    assert tags(soup) == tags(page(counts(group="g")))
    assert texts(soup, "[aria-labelledby=codes] li code") == [text]


TABLES = st.sampled_from(["a", "b", "c", "filtered"])
ROWS = st.integers(0, 10**7)


@given(st.lists(st.tuples(TABLES, ROWS, ROWS, st.dictionaries(TABLES, ROWS)), max_size=6))
def test_the_picture_holds_every_row_and_its_bars_do_not_overlap(flows):
    picture = sankey(
        RowCount(source, "a", "", 0, 0, {"f": filtered}, {"r": rejected}, written)
        for source, filtered, rejected, written in flows
    )
    rows = sum(filtered + rejected + sum(made.values()) for _, filtered, rejected, made in flows)
    for side in (picture.sources, picture.targets):
        assert sum(node.rows for node in side) == rows
        edges = [node.box.y + sign * node.height / 2 for node in side for sign in (-1, 1)]
        assert all(a <= b + 1e-6 for a, b in pairwise([0, *edges, picture.height]))
    for band in picture.bands:
        for node, y in ((band.source, band.start), (band.target, band.end)):
            assert abs(y - node.box.y) <= (node.height - band.width) / 2 + 1e-6
