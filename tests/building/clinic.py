"""An invented source with a row for every rule, and for many a fault in the data."""

from tests.building.harness import Case, arrows, constant, rule, table

ICD = {"vocabulary": "ICD10CM,ICD9CM"}
TABLES = [
    table("patients", "id* mrn sex born:date died:date city state gp>staff.id"),
    table("staff", "id* name"),
    table("visits", "no* patient>patients.id start:timestamp stop:timestamp class before"),
    table("dx", "patient>patients.id visit>visits.no day:date until:date dx1 dx2 voided:int"),
    table("orders", "order_id* patient>patients.id day:date voided:int"),
    table("drug_order", "order_id*>orders.order_id code days:int stop:date"),
    table("shots", "mrn>patients.mrn day:date code"),
    table("labs", "visit>visits.no at:timestamp test result unit"),
    table("vitals", "patient>patients.id day:date weight:float pounds:float smoker:boolean cough"),
    table("cover", "patient>patients.id start:date stop:date"),
    table("bills", "visit>visits.no amount:float"),
]
PAIRS = [
    *arrows("patients", "person", person_source_value="id", gender_concept_id="sex"),
    *arrows("patients", "person", year_of_birth="born", provider_id="gp"),
    *arrows("patients", "death", death_date="died"),
    *arrows("patients", "location", city="city", state="state"),
    *arrows("staff", "provider", provider_name="name"),
    *arrows("visits", "visit_occurrence", person_id="patient", visit_start_datetime="start"),
    *arrows("visits", "visit_occurrence", visit_end_datetime="stop", visit_concept_id="class"),
    *arrows("visits", "visit_occurrence", preceding_visit_occurrence_id="before"),
    *arrows("dx", "condition_occurrence", person_id="patient", visit_occurrence_id="visit"),
    *arrows("dx", "condition_occurrence", condition_start_date="day", condition_end_date="until"),
    *arrows("dx", "condition_occurrence", condition_concept_id=("dx1", {"group": "1", **ICD})),
    *arrows("dx", "condition_occurrence", condition_concept_id=("dx2", {"group": "2", **ICD})),
    *rule("dx", "condition_occurrence", filter="voided = 0"),
    *arrows("orders", "drug_exposure", person_id="patient", drug_exposure_start_date="day"),
    *rule("orders", "drug_exposure", filter="NOT voided"),
    *arrows("drug_order", "drug_exposure", drug_concept_id=("code", {"vocabulary": "RxNorm"})),
    *arrows("drug_order", "drug_exposure", days_supply="days", drug_exposure_end_date="stop"),
    *arrows("shots", "drug_exposure", person_id="mrn", drug_exposure_start_date="day"),
    *arrows("shots", "drug_exposure", drug_source_value="code"),
    *arrows("labs", "measurement", person_id="visit", visit_occurrence_id="visit"),
    *arrows("labs", "measurement", measurement_datetime="at", value_as_number="result"),
    *arrows("labs", "measurement", measurement_concept_id=("test", {"vocabulary": "LOINC,SNOMED"})),
    *arrows("labs", "measurement", unit_concept_id="unit"),
    *arrows("vitals", "measurement", person_id="patient", measurement_date="day"),
    *arrows(
        "vitals",
        "measurement",
        value_as_number=("weight", {"group": "kg"}),
        measurement_concept_id=("weight", {"group": "kg", "expression": "402"}),
        unit_concept_id=("weight", {"group": "kg", "expression": "501"}),
    ),
    *arrows(
        "vitals",
        "measurement",
        value_as_number=("pounds", {"group": "lb", "expression": "ROUND(pounds * 0.4536, 1)"}),
    ),
    *arrows("vitals", "observation", person_id="patient", observation_date="day"),
    *arrows(
        "vitals",
        "observation",
        observation_concept_id=("smoker", {"group": "s", "expression": "103", "filter": "smoker"}),
    ),
    *arrows("vitals", "observation", observation_concept_id=("cough", {"group": "c"})),
    *arrows("cover", "observation_period", person_id="patient"),
    *arrows("cover", "observation_period", observation_period_start_date="start"),
    *arrows("cover", "observation_period", observation_period_end_date="stop"),
    *arrows("bills", "cost", cost_event_id="visit", total_charge="amount"),
    *constant("condition_occurrence.condition_type_concept_id", 32817),
    *constant("drug_exposure.drug_type_concept_id", 32817),
    *constant("drug_exposure.drug_type_concept_id", 32810, "shots"),
    *constant("cdm_source.cdm_holder", "The clinic"),
]
VALUES = {
    ("visits", "class"): {"I": (9201,)},
    ("dx", "dx2"): {"E11.2": (103,)},
    ("shots", "code"): {"flu": (303,)},
    ("vitals", "pounds"): {"pounds": (402,), "unused": (0,)},
    ("vitals", "cough"): {"Y": (102,), "N": (0,)},
}
ROWS = {
    "patients": """
        7,m1,F,1980-02-29,,Salem,MA,s1
        007,m2,M,1951,2021-06-01,Salem,MA,gone
        B,m3,?,19900102,soon,Lynn,Massachusetts,
        B,m3,M,1991-01-01,,,,
        a,m4,F,unknown,,,,
        ,m5,F,2000-01-01,,,,""",
    "staff": "s1,A Doctor",
    "visits": """
        2,7,2020-01-01 08:00,2020-01-03T09:30:00Z,I,1
        1,007,2020-02-01T23:30:00+05:00,,X,
        3,7,2020-03-01,2020-03-01,I,2
        4,a,2020-01-01,,I,
        5,7,2020-02-30,,I,""",
    "dx": """
        7,2,2020-01-01,2020-01-10,E11.9,,0
        7,1,2020-02-09,,E119,E11.2,false
        7,99,2020-03-12,never,E11.2,,0
        007,1,2020-02-01,,Z80.0,V10,0
        007,,2020-02-02,,R99,2500,0
        007,,2020-02-02,,E11.9,,1
        nobody,,2020-02-02,,E11.9,,0""",
    "orders": "1,7,2020-01-01,0\n2,7,2020-01-20,0\n3,7,2020-03-01,0\n"
    "4,7,2020-01-01,1\n5,7,2020-01-01,0",
    "drug_order": "1,2,10,\n2,3,2.5,2020-01-25\n3,1,,\n4,2,1,\n9,2,1,",
    "shots": "m2,2020-10-01,flu\n7,2020-10-01,flu",
    "labs": """
        2,2020-01-01 09:00:00,1-1,<5,kg
        2,2020-01-01 10:00:00,1-1,haemolysed,stone
        1,2020-02-02 10:00:00,1003,<5,
        1,2020-02-02 11:00:00,1005,1e2,""",
    "vitals": "7,2020-01-02,70.5,,true,N\n007,2020-02-02,,150,false,Y\n007,2020-02-03,,,,",
    "cover": """
        7,2019-01-01,2019-12-31
        7,2019-03-01,2019-04-01
        7,2020-01-01,2020-06-30
        7,2021-01-01,2021-02-01
        7,2022-01-01,2021-01-01""",
    "bills": "2,10.5\n77,3",
}


def clinic():
    return Case(TABLES, PAIRS, VALUES, **ROWS)
