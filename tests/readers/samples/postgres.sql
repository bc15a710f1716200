CREATE SCHEMA archive;
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE people (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    "Full Name" character varying(40) COLLATE "C" NOT NULL DEFAULT 'none; really',
    moods mood[],
    key text CHECK (key <> '')
);
COMMENT ON TABLE people IS 'All people';
COMMENT ON COLUMN people.id IS E'The person\'s number,\nfrom C:\\cards';
CREATE TABLE labs (who integer REFERENCES people, taken timestamp with time zone, PRIMARY KEY (who, taken))
    PARTITION BY RANGE (taken);
CREATE TABLE labs_2020 PARTITION OF labs FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE TABLE events (kind text);
CREATE TABLE events_icu (bed smallint, CHECK (bed > 0)) INHERITS (events);
CREATE TABLE archive.events (gone date);
CREATE VIEW adults AS SELECT id FROM people;
COMMENT ON COLUMN adults.id IS 'Of a view';
CREATE FUNCTION load() RETURNS void LANGUAGE plpgsql AS $body$
BEGIN
CREATE TABLE staging (a int); -- it's not a table of the source
END $body$;
CREATE INDEX ON people (key);
INSERT INTO people ("Full Name") VALUES ('Zq7marker O''Neil');
INSERT INTO events VALUES (E'Zq7marker\nCREATE TABLE Zq7marker (a int);'), ('CREATE TABLE Zq7marker (a int); \');
