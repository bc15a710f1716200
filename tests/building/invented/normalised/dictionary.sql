CREATE TABLE people (
    id varchar(8) PRIMARY KEY, sex char(1), born date, died date, deleted integer
);
CREATE TABLE charts (
    person varchar(8) PRIMARY KEY REFERENCES people (id), chart_no varchar(8)
);
CREATE TABLE settings (id integer PRIMARY KEY, code varchar(8));
CREATE TABLE encounters (
    id integer PRIMARY KEY,
    person varchar(8) REFERENCES people (id),
    setting integer REFERENCES settings (id),
    began timestamp,
    ended timestamp,
    deleted_at timestamp
);
CREATE TABLE terms (id integer PRIMARY KEY, icd varchar(8));
CREATE TABLE problems (
    id integer PRIMARY KEY,
    encounter integer REFERENCES encounters (id),
    term integer REFERENCES terms (id),
    noted date,
    deleted integer
);
CREATE TABLE orders (
    id integer PRIMARY KEY,
    person varchar(8) REFERENCES people (id),
    encounter integer REFERENCES encounters (id),
    placed timestamp,
    deleted integer
);
CREATE TABLE drug_orders (
    order_id integer PRIMARY KEY REFERENCES orders (id), ndc varchar(11), days integer, packs integer
);
