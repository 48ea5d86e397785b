-- ======== first load into a new table

SET CURRENT LOCK TIMEOUT 20
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT RTRIM(TABSCHEMA) o_schema, TABNAME o_name,
  CASE TYPE WHEN 'T' THEN 'table' WHEN 'V' THEN 'view' ELSE 'materialized view' END o_kind, REMARKS o_text
FROM SYSCAT.TABLES WHERE TYPE IN ('T', 'V', 'S') AND TABSCHEMA NOT LIKE 'SYS%') o WHERE o_name LIKE 'spile_%_marker'
--
SELECT CURRENT SCHEMA FROM SYSIBM.SYSDUMMY1
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT RTRIM(TABSCHEMA) o_schema, TABNAME o_name,
  CASE TYPE WHEN 'T' THEN 'table' WHEN 'V' THEN 'view' ELSE 'materialized view' END o_kind, REMARKS o_text
FROM SYSCAT.TABLES WHERE TYPE IN ('T', 'V', 'S') AND TABSCHEMA NOT LIKE 'SYS%') o WHERE upper(o_name) LIKE upper('/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT RTRIM(TABSCHEMA) o_schema, TABNAME o_name,
  CASE TYPE WHEN 'T' THEN 'table' WHEN 'V' THEN 'view' ELSE 'materialized view' END o_kind, REMARKS o_text
FROM SYSCAT.TABLES WHERE TYPE IN ('T', 'V', 'S') AND TABSCHEMA NOT LIKE 'SYS%') o WHERE o_schema = 'SAP' AND o_name IN ('COPY', 'copy', 'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT RTRIM(TABSCHEMA) o_schema, TABNAME o_name,
  CASE TYPE WHEN 'T' THEN 'table' WHEN 'V' THEN 'view' ELSE 'materialized view' END o_kind, REMARKS o_text
FROM SYSCAT.TABLES WHERE TYPE IN ('T', 'V', 'S') AND TABSCHEMA NOT LIKE 'SYS%') o WHERE o_schema = 'SAP' AND o_name = '/ABC/ITEMS'
--
SELECT COLNAME, CASE WHEN TYPENAME IN ('CHARACTER', 'VARCHAR') AND CODEPAGE = 0 THEN TYPENAME || ' BITS' ELSE TYPENAME END,
  LENGTH, SCALE, CASE NULLS WHEN 'Y' THEN 1 ELSE 0 END, '', REMARKS, 0,
  CASE WHEN GENERATED = 'A' THEN 'G' WHEN GENERATED = 'D' OR "DEFAULT" IS NOT NULL THEN 'D' END
FROM SYSCAT.COLUMNS WHERE TABSCHEMA = 'SAP' AND TABNAME = '/ABC/ITEMS' ORDER BY COLNO
--
SELECT i.INDNAME, i.UNIQUERULE, c.COLNAME
FROM SYSCAT.INDEXES i JOIN SYSCAT.INDEXCOLUSE c ON c.INDSCHEMA = i.INDSCHEMA AND c.INDNAME = i.INDNAME
WHERE i.TABSCHEMA = 'SAP' AND i.TABNAME = '/ABC/ITEMS' AND i.INDEXTYPE IN ('REG', 'CLUS') AND c.COLORDER <> 'I'
ORDER BY i.INDNAME, c.COLSEQ
--
SELECT TRIGSCHEMA, TRIGNAME, TABNAME, CASE VALID WHEN 'X' THEN 0 ELSE 1 END, CREATE_TIME, TEXT
FROM SYSCAT.TRIGGERS WHERE TABSCHEMA = 'SAP' AND TRIGNAME LIKE 'spile_WORKSPACE_abcitems_ID_%' ORDER BY TRIGNAME
--
SELECT 'it is organized by column, and such a table takes no triggers', 'replicate a table that is organized by row'
FROM SYSCAT.TABLES WHERE TABSCHEMA = 'SAP' AND TABNAME = '/ABC/ITEMS' AND TABLEORG = 'C'
UNION ALL
SELECT 'access control may hide some of its rows or values', 'deactivate row and column access control'
FROM SYSCAT.TABLES WHERE TABSCHEMA = 'SAP' AND TABNAME = '/ABC/ITEMS' AND CONTROL <> ' '
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" VARCHAR(255) NOT NULL, "table_name" VARCHAR(255) NOT NULL, "format" bigint, "subscription_id" VARCHAR(255), "version" bigint, "token" VARCHAR(255), "row_count" bigint, "made_by_spile" SMALLINT, "storage" VARCHAR(255), "columns_digest" VARCHAR(255), "own_columns" DBCLOB(1M), PRIMARY KEY ("table_schema", "table_name"))
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" VARCHAR(255) NOT NULL, "chunk" bigint NOT NULL, "row_count" bigint, PRIMARY KEY ("stage", "chunk"))
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARGRAPHIC(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "TXZ01" VARGRAPHIC(40), "NETWR" DECIMAL(13,2))
--
SELECT 1 FROM SYSCAT.SEQUENCES WHERE SEQSCHEMA = 'SAP' AND SEQNAME = 'spile_WORKSPACE_abcitems_ID_ids'
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"))
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" bigint)
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" VARCHAR(255) NOT NULL PRIMARY KEY, "table_schema" VARCHAR(255), "table_name" VARCHAR(255))
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" bigint, "source_id" VARCHAR(255), "version" bigint, "token" VARCHAR(255), "workspace_path" VARCHAR(255), "only_row" bigint NOT NULL PRIMARY KEY)
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', 'SAP', '/ABC/ITEMS')
--
CREATE SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids" AS BIGINT START WITH 1 CACHE 1000
--
CREATE TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id" BIGINT NOT NULL, "key_1" VARCHAR(22), "key_2" VARCHAR(48) FOR BIT DATA, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) ORGANIZE BY ROW
--
ALTER TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" VOLATILE
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i281" AFTER INSERT ON "SAP"."/ABC/ITEMS" REFERENCING NEW AS n FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_WORKSPACE_abcitems_ID_ids", n."MANDT", n."GUID", 'I')
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_k281" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o NEW AS n FOR EACH ROW MODE DB2SQL
WHEN (CASE WHEN o."MANDT" = n."MANDT" AND HEX(o."MANDT") = HEX(n."MANDT") AND o."GUID" = n."GUID" THEN 1 ELSE 0 END = 0)
INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_WORKSPACE_abcitems_ID_ids", o."MANDT", o."GUID", 'D')
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u281" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o NEW AS n FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_WORKSPACE_abcitems_ID_ids", n."MANDT", n."GUID", CASE WHEN o."MANDT" = n."MANDT" AND HEX(o."MANDT") = HEX(n."MANDT") AND o."GUID" = n."GUID" THEN 'U' ELSE 'I' END)
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d281" AFTER DELETE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_WORKSPACE_abcitems_ID_ids", o."MANDT", o."GUID", 'D')
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT "format", "source_id", "version", "token", "workspace_path" FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT DISTINCT "capture" FROM "SAP"."spile_WORKSPACE_drained"
--
SELECT "capture", "had_rows", "gaps" FROM "SAP"."spile_WORKSPACE_fillings"
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l FETCH FIRST 1 ROWS ONLY
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."operation" = 'I'
--
SELECT COUNT_BIG(*) FROM (SELECT 1 one FROM "SAP"."/ABC/ITEMS" FETCH FIRST 1 ROWS ONLY) s
--
SELECT t.CREATE_TIME, p.DATAPARTITIONID
FROM SYSCAT.TABLES t JOIN SYSCAT.DATAPARTITIONS p ON p.TABSCHEMA = t.TABSCHEMA AND p.TABNAME = t.TABNAME
WHERE t.TABSCHEMA = 'SAP' AND t.TABNAME = '/ABC/ITEMS' ORDER BY p.DATAPARTITIONID
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= BX'0300') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT COUNT_BIG(*) FROM "SAP"."_spile_stage_ID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < BX'0300') ORDER BY t."MANDT", t."GUID"
--
INSERT INTO "SAP"."_spile_stage_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
INSERT INTO "SAP"."_spile_chunks" VALUES ('ID', 0, 2)
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= BX'0300') ORDER BY t."MANDT", t."GUID"
--
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES ('SAP', 'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" VARGRAPHIC(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "TXZ01" VARGRAPHIC(40), "NETWR" DECIMAL(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--
UPDATE "SAP"."_spile_positions" SET "format" = 1, "subscription_id" = 'ID', "version" = 0, "token" = 'ID', "row_count" = 4, "made_by_spile" = 1, "storage" = 'drop ID', "columns_digest" = 'ID', "own_columns" = 'MANDT|GUID|TXZ01|NETWR' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "token" = '-'
--
SELECT "storage" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
DROP TABLE "SAP"."_spile_stage_ID"
--
UPDATE "SAP"."_spile_positions" SET "storage" = 'ID' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "storage" = 'drop ID'
--

-- ======== first load into the user's table, with a filter

SELECT TABNAME FROM SYSCAT.REFERENCES WHERE REFTABSCHEMA = 'SAP' AND REFTABNAME = 'OWN'
--
SELECT 1 FROM "SAP"."OWN" FETCH FIRST 1 ROWS ONLY
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARCHAR(3) NOT NULL, "GUID" VARCHAR(16) FOR BIT DATA NOT NULL, "TXZ01" VARCHAR(40), "NETWR" DECIMAL(13,2))
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= BX'0300') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < BX'0300') ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= BX'0300') ORDER BY t."MANDT", t."GUID"
--
DELETE FROM "SAP"."OWN"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--

-- ======== delta

SELECT 1 FROM "SAP"."COPY" FETCH FIRST 1 ROWS ONLY
--
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--
SELECT l."id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."id" > -1 AND l."id" <= 9 ORDER BY l."id" FETCH FIRST 20000 ROWS ONLY
--
INSERT INTO "SAP"."spile_WORKSPACE_drained" ("capture", "id") VALUES (?, ?)
--
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY HEX(l."key_1"), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND HEX(t."MANDT") = HEX(l."key_1") AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id" FETCH FIRST 1000 ROWS ONLY
--
DELETE FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" VARGRAPHIC(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "spile_gone" SMALLINT, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_keys_ID" ("MANDT", "GUID", "spile_gone") VALUES (?, ?, ?)
--
SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 FETCH FIRST 1 ROWS ONLY
--
DELETE FROM "SAP"."COPY" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND HEX(t."MANDT") = HEX(r."MANDT") AND t."GUID" = r."GUID")
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
DROP TABLE "SAP"."_spile_keys_ID"
--

-- ======== delta that updates in place

CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" VARCHAR(3) NOT NULL, "GUID" VARCHAR(16) FOR BIT DATA NOT NULL, "spile_gone" SMALLINT, PRIMARY KEY ("MANDT", "GUID"))
--
DELETE FROM "SAP"."OWN" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND HEX(t."MANDT") = HEX(r."MANDT") AND t."GUID" = r."GUID")
--
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" VARCHAR(3) NOT NULL, "GUID" VARCHAR(16) FOR BIT DATA NOT NULL, "TXZ01" VARCHAR(40), "NETWR" DECIMAL(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
MERGE INTO "SAP"."OWN" t USING "SAP"."_spile_rows_ID" r ON t."MANDT" = r."MANDT" AND HEX(t."MANDT") = HEX(r."MANDT") AND t."GUID" = r."GUID" WHEN MATCHED AND 1 = 1 THEN UPDATE SET "TXZ01" = r."TXZ01", "NETWR" = r."NETWR"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND HEX(t."MANDT") = HEX(r."MANDT") AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID"
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < BX'0400') ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= BX'0400') ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = 'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
ALTER TABLE "SAP"."COPY" ADD COLUMN "ADDED" VARGRAPHIC(5)
--
ALTER TABLE "SAP"."COPY" ALTER COLUMN "TXZ01" SET DATA TYPE VARGRAPHIC(80)
--
DELETE FROM "SAP"."COPY" WHERE "MANDT" IS NULL OR "GUID" IS NULL
--
SELECT COUNT_BIG(*) FROM "SAP"."COPY"
--

-- ======== truncate

UPDATE "SAP"."spile_WORKSPACE_fillings" SET "had_rows" = 0, "gaps" = 1 WHERE "capture" = 'ID'
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."COPY"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--

-- ======== reload with other columns

DELETE FROM "SAP"."COPY" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARGRAPHIC(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" VARGRAPHIC(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_next_ID" ("MANDT", "GUID") SELECT "MANDT", "GUID" FROM "SAP"."_spile_stage_ID"
--
DROP TABLE "SAP"."COPY"
--
RENAME TABLE "SAP"."_spile_next_ID" TO "COPY"
--

-- ======== drop

DELETE FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "subscription_id" = 'ID'
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d281"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i281"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_k281"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u281"
--
DROP TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log"
--
DROP SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids"
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_fillings" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_captures" WHERE "name" = 'spile_WORKSPACE_abcitems_ID'
--
DROP TABLE "SAP"."spile_WORKSPACE_drained"
--
DROP TABLE "SAP"."spile_WORKSPACE_fillings"
--
DROP TABLE "SAP"."spile_WORKSPACE_captures"
--
DROP TABLE "SAP"."spile_WORKSPACE_marker"
--

-- ======== checks of the environment

SELECT 1 FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
-- ok driver: Db2 LUW 03.80 through 03.80 03.80
-- not ok isolation: there are no snapshots, so a drain may take part of a transaction and leave the rest to the next
-- ok privileges: SELECT on the table

-- ======== script for row images with an archiving user

GRANT SELECT, ALTER ON TABLE "SAP"."/ABC/ITEMS" TO USER "SPILE";
GRANT CONNECT, CREATETAB ON DATABASE TO USER "SPILE";
GRANT CREATEIN, DROPIN ON SCHEMA "SAP" TO USER "SPILE";
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"));
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" bigint);
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" VARCHAR(255) NOT NULL PRIMARY KEY, "table_schema" VARCHAR(255), "table_name" VARCHAR(255));
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" bigint, "source_id" VARCHAR(255), "version" bigint, "token" VARCHAR(255), "workspace_path" VARCHAR(255), "only_row" bigint NOT NULL PRIMARY KEY);
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', '/workspace', 1);
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', 'SAP', '/ABC/ITEMS');
CREATE SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids" AS BIGINT START WITH 1 CACHE 1000 ORDER;
CREATE TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id" BIGINT NOT NULL, "key_1" VARCHAR(22), "key_2" VARCHAR(48) FOR BIT DATA, "value_83d22fc22115" VARCHAR(80), "value_190d1907e9fe" DECIMAL(13,2), "value_b45616416caf" VARCHAR(5), "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) ORGANIZE BY ROW;
ALTER TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" VOLATILE;
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0);
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ia99" AFTER INSERT ON "SAP"."/ABC/ITEMS" REFERENCING NEW AS n FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids", n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", 'I');
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ka99" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o NEW AS n FOR EACH ROW MODE DB2SQL
WHEN (CASE WHEN o."MANDT" = n."MANDT" AND HEX(o."MANDT") = HEX(n."MANDT") AND o."GUID" = n."GUID" THEN 1 ELSE 0 END = 0)
INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids", o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", 'D');
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ua99" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o NEW AS n FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids", n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", CASE WHEN o."MANDT" = n."MANDT" AND HEX(o."MANDT") = HEX(n."MANDT") AND o."GUID" = n."GUID" THEN 'U' ELSE 'I' END);
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_da99" AFTER DELETE ON "SAP"."/ABC/ITEMS" REFERENCING OLD AS o FOR EACH ROW MODE DB2SQL
INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (NEXT VALUE FOR "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids", o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", CASE WHEN SESSION_USER IN ('ARCHIVER') OR CURRENT CLIENT_USERID IN ('ARCHIVER') THEN 'M' ELSE 'D' END);
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ia99";
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ka99";
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ua99";
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_da99";
DROP TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log";
DROP SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids";
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd';
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd';
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = 'spile_0123abcd_abcitems_3d2c03b7f0fd';
DROP TABLE "SAP"."spile_0123abcd_drained";
DROP TABLE "SAP"."spile_0123abcd_fillings";
DROP TABLE "SAP"."spile_0123abcd_captures";
DROP TABLE "SAP"."spile_0123abcd_marker";

-- ======== drain of row images, in a snapshot where the server can have them

SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY HEX(l."key_1"), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND HEX(t."MANDT") = HEX(l."key_1") AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY HEX(l."key_1"), l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--

