create or replace schema CLINIC.RAW;
// It's generated
create or replace TRANSIENT TABLE CLINIC.RAW."People" cluster by ("Id")(
	"Id" NUMBER(38,0) NOT NULL autoincrement start 1 increment 1 noorder COMMENT 'The person''s number',
	"Full Name" VARCHAR(16777216) WITH MASKING POLICY CLINIC.RAW.HIDE,
	"Age" VARIANT,
	primary key ("Id")
)COMMENT='All people'
;
create or replace TABLE CLINIC.RAW.Stays (
	Who NUMBER(38,0),
	Key TIMESTAMP_NTZ(9),
	constraint FK foreign key (Who) references CLINIC.RAW."People"("Id")
);
create or replace view CLINIC.RAW.ADULTS as select * from "People";
CREATE OR REPLACE PROCEDURE LOAD() RETURNS VARCHAR LANGUAGE SQL AS $$ begin create table staging (a int); end $$;
