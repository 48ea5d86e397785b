-- ======== first load into a new table

SET 'ABAPVARCHARMODE' = 'FALSE'
--
SET TRANSACTION LOCK WAIT TIMEOUT 20000
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME o_schema, TABLE_NAME o_name,
  CASE WHEN TABLE_TYPE = 'VIRTUAL' THEN 'virtual table' ELSE 'table' END o_kind, COMMENTS o_text
FROM SYS.TABLES WHERE IS_TEMPORARY = 'FALSE' AND IS_USER_DEFINED_TYPE = 'FALSE'
  AND SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS'
UNION ALL
SELECT SCHEMA_NAME, VIEW_NAME, 'view', COMMENTS
FROM SYS.VIEWS WHERE SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS') o WHERE o_name LIKE 'spile_%_marker'
--
SELECT CURRENT_SCHEMA FROM SYS.DUMMY
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME o_schema, TABLE_NAME o_name,
  CASE WHEN TABLE_TYPE = 'VIRTUAL' THEN 'virtual table' ELSE 'table' END o_kind, COMMENTS o_text
FROM SYS.TABLES WHERE IS_TEMPORARY = 'FALSE' AND IS_USER_DEFINED_TYPE = 'FALSE'
  AND SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS'
UNION ALL
SELECT SCHEMA_NAME, VIEW_NAME, 'view', COMMENTS
FROM SYS.VIEWS WHERE SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS') o WHERE upper(o_name) LIKE upper(N'/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME o_schema, TABLE_NAME o_name,
  CASE WHEN TABLE_TYPE = 'VIRTUAL' THEN 'virtual table' ELSE 'table' END o_kind, COMMENTS o_text
FROM SYS.TABLES WHERE IS_TEMPORARY = 'FALSE' AND IS_USER_DEFINED_TYPE = 'FALSE'
  AND SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS'
UNION ALL
SELECT SCHEMA_NAME, VIEW_NAME, 'view', COMMENTS
FROM SYS.VIEWS WHERE SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS') o WHERE o_schema = N'SAP' AND o_name IN (N'COPY', N'copy', N'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME o_schema, TABLE_NAME o_name,
  CASE WHEN TABLE_TYPE = 'VIRTUAL' THEN 'virtual table' ELSE 'table' END o_kind, COMMENTS o_text
FROM SYS.TABLES WHERE IS_TEMPORARY = 'FALSE' AND IS_USER_DEFINED_TYPE = 'FALSE'
  AND SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS'
UNION ALL
SELECT SCHEMA_NAME, VIEW_NAME, 'view', COMMENTS
FROM SYS.VIEWS WHERE SCHEMA_NAME <> 'SYS' AND LEFT(SCHEMA_NAME, 4) <> '_SYS') o WHERE o_schema = N'SAP' AND o_name = N'/ABC/ITEMS'
--
SELECT COLUMN_NAME,
  CASE WHEN DATA_TYPE_NAME = 'DECIMAL' AND SCALE IS NULL THEN 'FLOATING DECIMAL' ELSE DATA_TYPE_NAME END,
  LENGTH, SCALE, CASE WHEN IS_NULLABLE = 'TRUE' THEN 1 ELSE 0 END, '', COMMENTS, 0,
  CASE WHEN GENERATION_TYPE LIKE 'ALWAYS%' THEN 'G'
    WHEN GENERATION_TYPE IS NOT NULL OR DEFAULT_VALUE IS NOT NULL THEN 'D' END
FROM SYS.TABLE_COLUMNS WHERE SCHEMA_NAME = N'SAP' AND TABLE_NAME = N'/ABC/ITEMS' ORDER BY POSITION
--
SELECT INDEX_NAME, CASE WHEN "CONSTRAINT" LIKE 'PRIMARY%' THEN 'P' WHEN "CONSTRAINT" LIKE '%UNIQUE' THEN 'U' ELSE 'D' END,
  COLUMN_NAME
FROM SYS.INDEX_COLUMNS WHERE SCHEMA_NAME = N'SAP' AND TABLE_NAME = N'/ABC/ITEMS' ORDER BY INDEX_NAME, POSITION
--
SELECT SCHEMA_NAME, TRIGGER_NAME, SUBJECT_TABLE_NAME,
  CASE WHEN IS_VALID = 'TRUE' AND IS_ENABLED = 'TRUE' THEN 1 ELSE 0 END, TRIGGER_OID, DEFINITION
FROM SYS.TRIGGERS WHERE SUBJECT_TABLE_SCHEMA = N'SAP' AND TRIGGER_NAME LIKE 'spile_WORKSPACE_abcitems_ID_%' ORDER BY TRIGGER_NAME
--
SELECT 'its foreign key ' || CONSTRAINT_NAME || ' cascades, which may change rows without firing triggers',
  'make the foreign key RESTRICT, and have the application change the rows'
FROM SYS.REFERENTIAL_CONSTRAINTS WHERE SCHEMA_NAME = N'SAP' AND TABLE_NAME = N'/ABC/ITEMS'
  AND (UPDATE_RULE <> 'RESTRICT' OR DELETE_RULE <> 'RESTRICT')
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" NVARCHAR(255) NOT NULL, "table_name" NVARCHAR(255) NOT NULL, "format" bigint, "subscription_id" NVARCHAR(255), "version" bigint, "token" NVARCHAR(255), "row_count" bigint, "made_by_spile" SMALLINT, "storage" NVARCHAR(255), "columns_digest" NVARCHAR(255), "own_columns" NCLOB, PRIMARY KEY ("table_schema", "table_name"))
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" NVARCHAR(255) NOT NULL, "chunk" bigint NOT NULL, "row_count" bigint, PRIMARY KEY ("stage", "chunk"))
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "TXZ01" NVARCHAR(40), "NETWR" DECIMAL(13,2))
--
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ
--
SELECT 1 FROM SYS.SEQUENCES WHERE SCHEMA_NAME = N'SAP' AND SEQUENCE_NAME = N'spile_WORKSPACE_abcitems_ID_ids'
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"))
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" bigint)
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" NVARCHAR(255) NOT NULL PRIMARY KEY, "table_schema" NVARCHAR(255), "table_name" NVARCHAR(255))
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" bigint, "source_id" NVARCHAR(255), "version" bigint, "token" NVARCHAR(255), "workspace_path" NVARCHAR(255), "only_row" bigint NOT NULL PRIMARY KEY)
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', N'SAP', N'/ABC/ITEMS')
--
CREATE SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids" CACHE 1000
--
CREATE TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id" BIGINT NOT NULL, "key_1" NVARCHAR(22), "key_2" VARBINARY(48), "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i025" AFTER INSERT ON "SAP"."/ABC/ITEMS" REFERENCING NEW ROW n FOR EACH ROW
BEGIN
  INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :n."MANDT", :n."GUID", 'I');
END
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u025" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD ROW o, NEW ROW n FOR EACH ROW
BEGIN
  IF :o."MANDT" = :n."MANDT" AND :o."GUID" = :n."GUID" THEN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :n."MANDT", :n."GUID", 'U');
  ELSE
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :o."MANDT", :o."GUID", 'D');
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :n."MANDT", :n."GUID", 'I');
  END IF;
END
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d025" AFTER DELETE ON "SAP"."/ABC/ITEMS" REFERENCING OLD ROW o FOR EACH ROW
BEGIN
  INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :o."MANDT", :o."GUID", 'D');
END
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT "format", "source_id", "version", "token", "workspace_path" FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT DISTINCT "capture" FROM "SAP"."spile_WORKSPACE_drained"
--
SELECT "capture", "had_rows", "gaps" FROM "SAP"."spile_WORKSPACE_fillings"
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l LIMIT 1
--
SELECT count(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."operation" = 'I'
--
SELECT count(*) FROM (SELECT 1 one FROM "SAP"."/ABC/ITEMS" LIMIT 1) s
--
SELECT t.TABLE_OID, COALESCE(s.TRUNCATE_COUNT, 0) FROM SYS.TABLES t
LEFT JOIN SYS.M_TABLE_PERSISTENCE_STATISTICS s ON s.SCHEMA_NAME = t.SCHEMA_NAME AND s.TABLE_NAME = t.TABLE_NAME
WHERE t.SCHEMA_NAME = N'SAP' AND t.TABLE_NAME = N'/ABC/ITEMS'
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID" LIMIT 1 OFFSET 2
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
--
SELECT count(*) FROM "SAP"."_spile_stage_ID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < X'0300') ORDER BY t."MANDT", t."GUID"
--
INSERT INTO "SAP"."_spile_stage_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
INSERT INTO "SAP"."_spile_chunks" VALUES ('ID', 0, 2)
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID"
--
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES (N'SAP', N'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "TXZ01" NVARCHAR(40), "NETWR" DECIMAL(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--
UPDATE "SAP"."_spile_positions" SET "format" = 1, "subscription_id" = 'ID', "version" = 0, "token" = 'ID', "row_count" = 4, "made_by_spile" = 1, "storage" = 'drop ID', "columns_digest" = 'ID', "own_columns" = N'MANDT|GUID|TXZ01|NETWR' WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY' AND "token" = '-'
--
SELECT "storage" FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY'
--
DROP TABLE "SAP"."_spile_stage_ID"
--
UPDATE "SAP"."_spile_positions" SET "storage" = 'ID' WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY' AND "storage" = 'drop ID'
--

-- ======== first load into the user's table, with a filter

SELECT TABLE_NAME FROM SYS.REFERENTIAL_CONSTRAINTS
WHERE REFERENCED_SCHEMA_NAME = N'SAP' AND REFERENCED_TABLE_NAME = N'OWN'
--
SELECT 1 FROM "SAP"."OWN" LIMIT 1
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID" LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < X'0300') ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID"
--
DELETE FROM "SAP"."OWN"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--

-- ======== delta

SELECT 1 FROM "SAP"."COPY" LIMIT 1
--
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--
SELECT l."id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."id" > -1 AND l."id" <= 9 ORDER BY l."id" LIMIT 20000
--
INSERT INTO "SAP"."spile_WORKSPACE_drained" ("capture", "id") VALUES (?, ?)
--
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id" LIMIT 1000
--
DELETE FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, "spile_gone" SMALLINT, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_keys_ID" ("MANDT", "GUID", "spile_gone") VALUES (?, ?, ?)
--
SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 LIMIT 1
--
DELETE FROM "SAP"."COPY" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
DROP TABLE "SAP"."_spile_keys_ID"
--

-- ======== delta that updates in place

DELETE FROM "SAP"."OWN" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(16) NOT NULL, "TXZ01" NVARCHAR(40), "NETWR" DECIMAL(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
MERGE INTO "SAP"."OWN" t USING "SAP"."_spile_rows_ID" r ON t."MANDT" = r."MANDT" AND t."GUID" = r."GUID" WHEN MATCHED AND 1 = 1 THEN UPDATE SET "TXZ01" = r."TXZ01", "NETWR" = r."NETWR"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID"
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT count(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < X'0400') ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0400') ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = N'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY'
--
ALTER TABLE "SAP"."COPY" ADD ("ADDED" NVARCHAR(5))
--
ALTER TABLE "SAP"."COPY" ALTER ("TXZ01" NVARCHAR(80))
--
DELETE FROM "SAP"."COPY" WHERE "MANDT" IS NULL OR "GUID" IS NULL
--
SELECT count(*) FROM "SAP"."COPY"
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
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" NVARCHAR(3) NOT NULL, "GUID" VARBINARY(255) NOT NULL, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_next_ID" ("MANDT", "GUID") SELECT "MANDT", "GUID" FROM "SAP"."_spile_stage_ID"
--
DROP TABLE "SAP"."COPY"
--
RENAME TABLE "SAP"."_spile_next_ID" TO "COPY"
--

-- ======== drop

DELETE FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY' AND "subscription_id" = 'ID'
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d025"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i025"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u025"
--
DROP TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log"
--
DROP SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids"
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_fillings" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_captures" WHERE "name" = N'spile_WORKSPACE_abcitems_ID'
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
SELECT 'TRIGGER on the table', CASE WHEN COUNT(*) > 0 THEN 1 ELSE 0 END FROM SYS.EFFECTIVE_PRIVILEGES
WHERE USER_NAME = CURRENT_USER AND PRIVILEGE = 'TRIGGER' AND SCHEMA_NAME = N'SAP'
  AND (OBJECT_NAME = N'/ABC/ITEMS' OR OBJECT_NAME IS NULL)
--
-- ok driver: HANA 03.80 through 03.80 03.80
-- ok isolation: a drain reads one snapshot
-- ok privileges: SELECT on the table
-- ok privileges: TRIGGER on the table

-- ======== script for row images with an archiving user

-- Run with: hdbsql -c '//' -I FILE
SET 'ABAPVARCHARMODE' = 'FALSE'
//
SET 'APPLICATION' = 'spile'
//
GRANT SELECT, TRIGGER ON "SAP"."/ABC/ITEMS" TO "SPILE"
//
GRANT CREATE ANY, DROP, SELECT, INSERT, UPDATE, DELETE ON SCHEMA "SAP" TO "SPILE"
//
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"))
//
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" bigint)
//
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" NVARCHAR(255) NOT NULL PRIMARY KEY, "table_schema" NVARCHAR(255), "table_name" NVARCHAR(255))
//
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" bigint, "source_id" NVARCHAR(255), "version" bigint, "token" NVARCHAR(255), "workspace_path" NVARCHAR(255), "only_row" bigint NOT NULL PRIMARY KEY)
//
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', N'/workspace', 1)
//
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', N'SAP', N'/ABC/ITEMS')
//
CREATE SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids" CACHE 1000
//
CREATE TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id" BIGINT NOT NULL, "key_1" NVARCHAR(22), "key_2" VARBINARY(48), "value_83d22fc22115" NVARCHAR(80), "value_190d1907e9fe" DECIMAL(13,2), "value_b45616416caf" NVARCHAR(5), "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
//
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0)
//
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_i882" AFTER INSERT ON "SAP"."/ABC/ITEMS" REFERENCING NEW ROW n FOR EACH ROW
BEGIN
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :n."MANDT", :n."GUID", :n."TXZ01", :n."NETWR", :n."ADDED", 'I');
END
//
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_u882" AFTER UPDATE ON "SAP"."/ABC/ITEMS" REFERENCING OLD ROW o, NEW ROW n FOR EACH ROW
BEGIN
  IF :o."MANDT" = :n."MANDT" AND :o."GUID" = :n."GUID" THEN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :n."MANDT", :n."GUID", :n."TXZ01", :n."NETWR", :n."ADDED", 'U');
  ELSE
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :o."MANDT", :o."GUID", :o."TXZ01", :o."NETWR", :o."ADDED", 'D');
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :n."MANDT", :n."GUID", :n."TXZ01", :n."NETWR", :n."ADDED", 'I');
  END IF;
END
//
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_d882" AFTER DELETE ON "SAP"."/ABC/ITEMS" REFERENCING OLD ROW o FOR EACH ROW
BEGIN
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :o."MANDT", :o."GUID", :o."TXZ01", :o."NETWR", :o."ADDED", CASE WHEN SESSION_USER IN (N'ARCHIVER') OR SESSION_CONTEXT('APPLICATIONUSER') IN (N'ARCHIVER') THEN 'M' ELSE 'D' END);
END
//
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_i882"
//
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_u882"
//
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_d882"
//
DROP TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log"
//
DROP SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids"
//
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd'
//
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd'
//
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = N'spile_0123abcd_abcitems_3d2c03b7f0fd'
//
DROP TABLE "SAP"."spile_0123abcd_drained"
//
DROP TABLE "SAP"."spile_0123abcd_fillings"
//
DROP TABLE "SAP"."spile_0123abcd_captures"
//
DROP TABLE "SAP"."spile_0123abcd_marker"
//

-- ======== drain of row images, in a snapshot where the server can have them

SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'source', "version" = 0, "token" = 'token', "workspace_path" = N'/workspace' WHERE "token" = 'token'
--

