"""The “Will it run?” page, with constants and the type concept, and each table's rules page."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.etl.planning import Remedy
from omopmap.review import actions, rules
from omopmap.review.answers import filled_in
from omopmap.review.checks import checked
from omopmap.review.draft import plan_of
from omopmap.schema.decision import Scope
from omopmap_review.web import forms, rule_forms
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)


@router.get("/fields")
def will_it_run(visit: Visit, page: int = 1) -> Response:
    review = visit.review
    found = plan_of(review).obstacles
    # Missing type concepts are not listed one by one: a single choice on the page sets them all.
    listed = [each for each in found if each.remedy is not Remedy.SET_TYPE_CONCEPT]
    return visit.render(
        "fields.html",
        page=Page(sorted(listed, key=lambda each: not each.blocks), page, size=50),
        blockers=len(plan_of(review).blockers),
        untyped=len(found) > len(listed),
        open_columns=rules.open_columns(review),
        constants=rules.constants(review, visit.visitor.steward),
        source_type=rules.source_type(review),
    )


@router.post("/constant")
def constants(visit: Visit, form: Annotated[rule_forms.Constants, Form()]) -> Response:
    made = actions.set_rules(visit.review, form.by(visit.visitor), form.changes(visit.review))
    return visit.record(made, form.back)


@router.get("/rules/{table}")
def table_rules(visit: Visit, table: int) -> Response:
    review = visit.review
    actions.check(review, Scope.TABLE, [table])
    name, plan = review.dictionary.tables[table].name, plan_of(review)
    return visit.render(
        "rules.html",
        table=table,
        rules=rules.flow_rules(review, visit.visitor.steward, table),
        obstacles=[each for each in plan.obstacles if each.source == name],
        plan=plan,
        source_type=rules.source_type(review),
    )


@router.post("/rules")
def save_rules(visit: Visit, form: Annotated[rule_forms.FlowRules, Form()]) -> Response:
    made = actions.set_rules(visit.review, form.by(visit.visitor), form.changes(visit.review))
    return visit.record(made, form.back)


@router.post("/check")
def check(visit: Visit, form: Annotated[rule_forms.RuleToCheck, Form()]) -> Response:
    """Say what is wrong with one row's SQL, before it is saved."""
    review = visit.review
    actions.check(review, Scope.TABLE, [form.table])
    actions.check(review, Scope.COLUMN, form.column)
    target = form.target(review.cdm)
    target = filled_in(review, form.column[0], target) if form.column else target
    checked(review, review.dictionary.tables[form.table].name, [target])
    return Response(status_code=204)
