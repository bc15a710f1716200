-- Writes the source rows and a vocabulary. Of the rows, 2% are patients, 18% visits, and 40% each
-- diagnoses and results. An event's visit is drawn at random, so no file is sorted by its links.
CREATE MACRO share(part) AS CAST(getvariable('rows') * part AS BIGINT);
CREATE MACRO draw(n, salt, below) AS CAST(hash(hash(n) // 2 + salt) % below AS BIGINT);
CREATE MACRO patient_of(visit) AS 'P' || draw(visit, 1, share(0.02));
CREATE MACRO began(visit) AS TIMESTAMP '2015-01-01' + to_minutes(draw(visit, 2, 5000000));

COPY (
    SELECT 'P' || n AS patient, ['F', 'M'][n % 2 + 1] AS sex,
        DATE '1930-01-01' + CAST(draw(n, 3, 30000) AS INTEGER) AS born
    FROM range(share(0.02)) AS t(n)
) TO 'rows/patients.csv';
COPY (
    SELECT patient_of(n) AS patient, 'V' || n AS visit, ['IP', 'OP', 'ER'][n % 3 + 1] AS class,
        began(n) AS began, began(n) + INTERVAL 2 HOUR AS ended
    FROM range(share(0.18)) AS t(n)
) TO 'rows/visits.csv';
COPY (
    SELECT patient_of(v) AS patient, 'V' || v AS visit, 'D' || draw(n, 5, 1000) AS code,
        began(v) AS noted
    FROM (SELECT n, draw(n, 4, share(0.18)) AS v FROM range(share(0.4)) AS t(n))
) TO 'rows/diagnoses.csv';
COPY (
    SELECT patient_of(v) AS patient, 'V' || v AS visit, 'T' || draw(n, 7, 1000) AS code,
        began(v) AS taken, draw(n, 8, 2000) / 10 AS reading
    FROM (SELECT n, draw(n, 6, share(0.18)) AS v FROM range(share(0.4)) AS t(n))
) TO 'rows/results.csv';

-- The example's vocabulary, with a source concept and a standard one for each code.
CREATE TABLE codes AS
SELECT 2100000000 + 2 * row_number() OVER (ORDER BY letter, n) AS id, letter || n AS code, *
FROM range(1000) AS t(n),
    (VALUES ('D', 'Diagnoses', 'Condition'), ('T', 'Tests', 'Measurement'))
    AS kinds(letter, vocabulary, domain);
COPY (
    FROM read_csv(getvariable('example') || '/CONCEPT.csv', all_varchar = true)
    UNION ALL SELECT id, code, domain, vocabulary, 'Code', NULL, code, 19700101, 20991231, NULL
    FROM codes
    UNION ALL SELECT id + 1, code, domain, 'Example', domain, 'S', code, 19700101, 20991231, NULL
    FROM codes
) TO 'vocabulary/CONCEPT.csv' (DELIMITER '\t');
COPY (
    FROM read_csv(getvariable('example') || '/CONCEPT_RELATIONSHIP.csv', all_varchar = true)
    UNION ALL SELECT id, id + 1, 'Maps to', 19700101, 20991231, NULL FROM codes
) TO 'vocabulary/CONCEPT_RELATIONSHIP.csv' (DELIMITER '\t');
