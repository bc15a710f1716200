-- From the download's tables to the index's.

CREATE VIEW concepts AS
SELECT concept_id AS id, concept_name AS name, domain_id AS domain, vocabulary_id AS vocabulary,
  concept_class_id AS class, concept_code AS code,
  COALESCE(standard_concept = 'S', false) AND invalid_reason IS NULL AS standard,
  invalid_reason IS NULL AS valid
FROM concept;

-- A concept that maps only to itself needs no row.
CREATE TABLE maps AS
SELECT DISTINCT concept_id_1 AS source, relationship_id AS relationship, concept_id_2 AS target
FROM concept_relationship
WHERE concept_id_2 IN (SELECT id FROM concepts WHERE standard)
  AND concept_id_1 IN (
    SELECT concept_id_1 FROM concept_relationship WHERE concept_id_1 <> concept_id_2
  );

-- The levels are those of DrugLevel.
CREATE TABLE kinds AS
SELECT *, ROW_NUMBER() OVER (ORDER BY domain, level, class) AS kind
FROM (
  SELECT DISTINCT domain, class, CASE
    WHEN domain <> 'Drug' THEN 0
    WHEN regexp_matches(class, 'Brand|Box|Marketed|Quant|Pack') THEN 3
    WHEN class LIKE 'Clinical Drug%' THEN 2
    ELSE 1
  END AS level
  FROM concepts WHERE standard
);

-- Origin 0 is a concept's own name, 1 a synonym, and 2 the name of a concept that maps to it.
CREATE TABLE texts AS
SELECT *, md5_number_lower(text) AS hash
FROM (
  SELECT id, 0 AS origin, name AS text FROM concepts WHERE standard
  UNION ALL SELECT id, 1, code FROM concepts
    WHERE standard AND domain = 'Unit' AND NOT regexp_full_match(code, '(OMOP)?\d+')
  UNION ALL SELECT concept_id, 1, concept_synonym_name FROM concept_synonym
    WHERE concept_id IN (SELECT id FROM concepts WHERE standard)
  UNION ALL SELECT target, 2, name FROM maps JOIN concepts ON id = source
    WHERE relationship = 'Maps to'
  UNION ALL SELECT target, 2, concept_synonym_name
    FROM maps JOIN concept_synonym ON concept_id = source WHERE relationship = 'Maps to'
)
WHERE text <> '';

-- Each concept's distinct names. From here on only numbers are sorted, which needs little memory.
CREATE TABLE distinct_names AS
SELECT rowid AS text_id, id, origin, hash, LENGTH(text) AS size FROM texts
QUALIFY ROW_NUMBER() OVER (PARTITION BY id, md5_number_lower(LOWER(text)) ORDER BY origin, hash) = 1;

CREATE TABLE described AS
SELECT text_id, id, origin, hash, size, kind, domain,
  CASE WHEN level >= 2 THEN level WHEN origin = 0 OR domain = 'Unit' THEN 0 ELSE 1 END AS tier,
  vocabulary NOT IN ('SNOMED', 'LOINC', 'RxNorm') AS minor
FROM distinct_names JOIN concepts USING (id) JOIN kinds USING (domain, class);

-- Only a budget of names is encoded beforehand. Words find drugs with a strength or a form well,
-- so those come last, and before them other names than a concept's own. The domains take turns,
-- the largest clinical ones three at a time. Each starts with the shortest, and so most general,
-- names of the main vocabularies.
CREATE TABLE chosen AS
SELECT text_id FROM described
ORDER BY tier,
  ROW_NUMBER() OVER (PARTITION BY tier, domain ORDER BY origin, minor, size, id, hash)
    / CASE WHEN domain IN ('Condition', 'Measurement', 'Procedure', 'Observation', 'Drug')
      THEN 3 ELSE 1 END,
  domain
LIMIT getvariable('budget');

CREATE TABLE numbered AS
SELECT text_id, id, origin, hash, kind, chosen.text_id IS NOT NULL AS stored,
  ROW_NUMBER() OVER (ORDER BY NOT stored, kind, id, origin, hash) - 1 AS row
FROM described LEFT JOIN chosen USING (text_id);

CREATE VIEW names AS
SELECT row, text FROM numbered JOIN texts ON texts.rowid = text_id;

CREATE VIEW ranges AS
SELECT MIN(row) AS start, MAX(row) + 1 AS stop, kind, domain, class, level, stored
FROM numbered JOIN kinds USING (kind) GROUP BY kind, domain, class, level, stored;
