-- The job as an engineer would write it for clean rows. It counts, routes and checks nothing.
SET preserve_insertion_order = false;
CREATE SCHEMA cdm;
CREATE TABLE cdm.concept AS FROM 'vocabulary/CONCEPT.csv';
CREATE TABLE cdm.concept_relationship AS FROM 'vocabulary/CONCEPT_RELATIONSHIP.csv';
CREATE TEMP TABLE lookup AS
SELECT vocabulary_id, concept_code AS code, concept_id AS source_id, concept_id_2 AS standard_id
FROM cdm.concept JOIN cdm.concept_relationship ON concept_id_1 = concept_id
WHERE relationship_id = 'Maps to' AND concept_relationship.invalid_reason IS NULL;

CREATE TABLE cdm.person AS
SELECT CAST(row_number() OVER () AS INTEGER) AS person_id, patient AS person_source_value,
    coalesce(standard_id, 0) AS gender_concept_id, sex AS gender_source_value,
    year(born) AS year_of_birth, month(born) AS month_of_birth, day(born) AS day_of_birth,
    CAST(born AS TIMESTAMP) AS birth_datetime, 0 AS race_concept_id, 0 AS ethnicity_concept_id
FROM 'rows/patients.csv' LEFT JOIN lookup ON vocabulary_id = 'Gender' AND code = sex;

CREATE TABLE cdm.visit_occurrence AS
SELECT CAST(row_number() OVER () AS INTEGER) AS visit_occurrence_id, visit AS source_key, person_id,
    coalesce(standard_id, 0) AS visit_concept_id, class AS visit_source_value,
    CAST(began AS DATE) AS visit_start_date, began AS visit_start_datetime,
    CAST(ended AS DATE) AS visit_end_date, ended AS visit_end_datetime,
    32817 AS visit_type_concept_id
FROM 'rows/visits.csv' JOIN cdm.person ON person_source_value = patient
LEFT JOIN lookup ON vocabulary_id = 'Visit' AND code = class;

CREATE TABLE cdm.condition_occurrence AS
SELECT CAST(row_number() OVER () AS INTEGER) AS condition_occurrence_id, person.person_id,
    visit_occurrence_id, coalesce(standard_id, 0) AS condition_concept_id,
    source_id AS condition_source_concept_id, d.code AS condition_source_value,
    CAST(noted AS DATE) AS condition_start_date, noted AS condition_start_datetime,
    32817 AS condition_type_concept_id
FROM 'rows/diagnoses.csv' AS d JOIN cdm.person ON person_source_value = patient
LEFT JOIN cdm.visit_occurrence ON source_key = visit
LEFT JOIN lookup ON vocabulary_id = 'Diagnoses' AND lookup.code = d.code;

CREATE TABLE cdm.measurement AS
SELECT CAST(row_number() OVER () AS INTEGER) AS measurement_id, person.person_id,
    visit_occurrence_id, coalesce(standard_id, 0) AS measurement_concept_id,
    source_id AS measurement_source_concept_id, r.code AS measurement_source_value,
    CAST(taken AS DATE) AS measurement_date, taken AS measurement_datetime,
    CAST(reading AS DOUBLE) AS value_as_number, reading AS value_source_value,
    32817 AS measurement_type_concept_id
FROM read_csv('rows/results.csv', types = {reading: VARCHAR}) AS r
JOIN cdm.person ON person_source_value = patient
LEFT JOIN cdm.visit_occurrence ON source_key = visit
LEFT JOIN lookup ON vocabulary_id = 'Tests' AND lookup.code = r.code;

-- The derived tables.
CREATE TABLE cdm.observation_period AS
SELECT person_id AS observation_period_id, person_id, min(began) AS observation_period_start_date,
    max(ended) AS observation_period_end_date, 32817 AS period_type_concept_id
FROM (
    SELECT person_id, visit_start_date, visit_end_date FROM cdm.visit_occurrence
    UNION ALL
    SELECT person_id, condition_start_date, condition_start_date FROM cdm.condition_occurrence
    UNION ALL SELECT person_id, measurement_date, measurement_date FROM cdm.measurement
) AS events(person_id, began, ended)
GROUP BY person_id;

CREATE TABLE cdm.condition_era AS
WITH marked AS (
    SELECT person_id, condition_concept_id, condition_start_date AS began,
        coalesce(condition_start_date - lag(condition_start_date) OVER own > 31, true) AS opens
    FROM cdm.condition_occurrence WHERE condition_concept_id <> 0
    WINDOW own AS (PARTITION BY person_id, condition_concept_id ORDER BY condition_start_date)
), numbered AS (
    SELECT *, count_if(opens) OVER (PARTITION BY person_id, condition_concept_id ORDER BY began) AS era
    FROM marked
)
SELECT CAST(row_number() OVER () AS INTEGER) AS condition_era_id, person_id, condition_concept_id,
    min(began) AS condition_era_start_date, max(began) + 1 AS condition_era_end_date,
    count(*) AS condition_occurrence_count
FROM numbered GROUP BY person_id, condition_concept_id, era;
