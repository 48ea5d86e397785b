-- ======== first load into a new table

SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMANAME o_schema, TABLENAME o_name, LOWER(TABLETYPE) o_kind, '' o_text FROM DOMAIN.TABLES
WHERE TABLETYPE IN ('TABLE', 'VIEW') AND SCHEMANAME NOT IN ('DOMAIN', 'SYSINFO', 'SYS')) o WHERE o_name LIKE 'spile_%_marker'
--
SELECT CURRENT_SCHEMA FROM DUAL
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMANAME o_schema, TABLENAME o_name, LOWER(TABLETYPE) o_kind, '' o_text FROM DOMAIN.TABLES
WHERE TABLETYPE IN ('TABLE', 'VIEW') AND SCHEMANAME NOT IN ('DOMAIN', 'SYSINFO', 'SYS')) o WHERE upper(o_name) LIKE upper('/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMANAME o_schema, TABLENAME o_name, LOWER(TABLETYPE) o_kind, '' o_text FROM DOMAIN.TABLES
WHERE TABLETYPE IN ('TABLE', 'VIEW') AND SCHEMANAME NOT IN ('DOMAIN', 'SYSINFO', 'SYS')) o WHERE o_schema = 'SAP' AND o_name IN ('COPY', 'copy', 'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMANAME o_schema, TABLENAME o_name, LOWER(TABLETYPE) o_kind, '' o_text FROM DOMAIN.TABLES
WHERE TABLETYPE IN ('TABLE', 'VIEW') AND SCHEMANAME NOT IN ('DOMAIN', 'SYSINFO', 'SYS')) o WHERE o_schema = 'SAP' AND o_name = '/ABC/ITEMS'
--
SELECT COLUMNNAME,
  CASE WHEN DATATYPE IN ('CHAR', 'VARCHAR', 'LONG', 'CLOB') THEN DATATYPE || ' ' || CODETYPE ELSE DATATYPE END,
  LEN, "DEC", DECODE(NULLABLE, 'YES', 1, 0), '', '', 0,
  CASE WHEN "DEFAULT" IS NOT NULL OR DEFAULTFUNCTION IS NOT NULL THEN 'D' ELSE '' END
FROM DOMAIN.COLUMNS WHERE SCHEMANAME = 'SAP' AND TABLENAME = '/ABC/ITEMS' ORDER BY POS
--
SELECT '*', 'P', COLUMNNAME, KEYPOS FROM DOMAIN.COLUMNS
WHERE SCHEMANAME = 'SAP' AND TABLENAME = '/ABC/ITEMS' AND KEYPOS IS NOT NULL
UNION ALL
SELECT INDEXNAME, DECODE(TYPE, 'UNIQUE', 'U', 'D'), COLUMNNAME, COLUMNNO FROM DOMAIN.INDEXCOLUMNS
WHERE SCHEMANAME = 'SAP' AND TABLENAME = '/ABC/ITEMS' ORDER BY 1, 4
--
SELECT SCHEMANAME, TRIGGERNAME, TABLENAME, 1, CHAR(CREATEDATE) || CHAR(CREATETIME), DEFINITION
FROM DOMAIN.TRIGGERS WHERE SCHEMANAME = 'SAP' AND TRIGGERNAME LIKE 'spile_WORKSPACE_ID_%' ORDER BY TRIGGERNAME
--
SELECT 'only its owner ' || OWNER || ' can make triggers on it', 'connect as that user'
FROM DOMAIN.TABLES WHERE SCHEMANAME = 'SAP' AND TABLENAME = '/ABC/ITEMS' AND OWNER <> USERGROUP
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" VARCHAR(200) UNICODE NOT NULL, "table_name" VARCHAR(200) UNICODE NOT NULL, "format" FIXED(19), "subscription_id" VARCHAR(200) UNICODE, "version" FIXED(19), "token" VARCHAR(200) UNICODE, "row_count" FIXED(19), "made_by_spile" SMALLINT, "storage" VARCHAR(200) UNICODE, "columns_digest" VARCHAR(200) UNICODE, "own_columns" LONG UNICODE, PRIMARY KEY ("table_schema", "table_name"))
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" VARCHAR(200) UNICODE NOT NULL, "chunk" FIXED(19) NOT NULL, "row_count" FIXED(19), PRIMARY KEY ("stage", "chunk"))
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(255) BYTE NOT NULL, "TXZ01" VARCHAR(40) UNICODE, "NETWR" FIXED(13,2))
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" FIXED(19) NOT NULL, PRIMARY KEY ("capture", "id"))
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" FIXED(19))
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" VARCHAR(200) UNICODE NOT NULL PRIMARY KEY, "table_schema" VARCHAR(200) UNICODE, "table_name" VARCHAR(200) UNICODE)
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" FIXED(19), "source_id" VARCHAR(200) UNICODE, "version" FIXED(19), "token" VARCHAR(200) UNICODE, "workspace_path" VARCHAR(200) UNICODE, "only_row" FIXED(19) NOT NULL PRIMARY KEY)
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', 'SAP', '/ABC/ITEMS')
--
CREATE TABLE "SAP"."spile_WORKSPACE_ID_log" ("id" FIXED(18) NOT NULL DEFAULT SERIAL, "key_1" VARCHAR(22) UNICODE, "key_2" VARCHAR(48) BYTE, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER "spile_WORKSPACE_ID_ic3b" FOR "SAP"."/ABC/ITEMS" AFTER INSERT EXECUTE
(
TRY
  INSERT INTO "SAP"."spile_WORKSPACE_ID_log" ("key_1", "key_2", "operation") VALUES (:NEW."MANDT", :NEW."GUID", 'I');
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
--
CREATE TRIGGER "spile_WORKSPACE_ID_uc3b" FOR "SAP"."/ABC/ITEMS" AFTER UPDATE EXECUTE
(
TRY
  IF OLD."MANDT" = NEW."MANDT" AND OLD."GUID" = NEW."GUID" THEN
    INSERT INTO "SAP"."spile_WORKSPACE_ID_log" ("key_1", "key_2", "operation") VALUES (:NEW."MANDT", :NEW."GUID", 'U')
  ELSE BEGIN
    INSERT INTO "SAP"."spile_WORKSPACE_ID_log" ("key_1", "key_2", "operation") VALUES (:OLD."MANDT", :OLD."GUID", 'D');
    INSERT INTO "SAP"."spile_WORKSPACE_ID_log" ("key_1", "key_2", "operation") VALUES (:NEW."MANDT", :NEW."GUID", 'I');
  END;
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
--
CREATE TRIGGER "spile_WORKSPACE_ID_dc3b" FOR "SAP"."/ABC/ITEMS" AFTER DELETE EXECUTE
(
TRY
  INSERT INTO "SAP"."spile_WORKSPACE_ID_log" ("key_1", "key_2", "operation") VALUES (:OLD."MANDT", :OLD."GUID", 'D');
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT "format", "source_id", "version", "token", "workspace_path" FROM "SAP"."spile_WORKSPACE_marker"
--
SELECT DISTINCT "capture" FROM "SAP"."spile_WORKSPACE_drained"
--
SELECT "capture", "had_rows", "gaps" FROM "SAP"."spile_WORKSPACE_fillings"
--
SELECT 1 FROM "SAP"."spile_WORKSPACE_ID_log" l LIMIT 1
--
SELECT count(*) FROM "SAP"."spile_WORKSPACE_ID_log" l WHERE l."operation" = 'I'
--
SELECT COUNT(*) FROM (SELECT 1 one FROM "SAP"."/ABC/ITEMS" WHERE ROWNO <= 1)
--
SELECT CHAR(CREATEDATE) || CHAR(CREATETIME) FROM DOMAIN.TABLES WHERE SCHEMANAME = 'SAP' AND TABLENAME = '/ABC/ITEMS'
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" LIMIT 2, 1
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID" LIMIT 2, 1
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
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
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES ('SAP', 'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(255) BYTE NOT NULL, "TXZ01" VARCHAR(40) UNICODE, "NETWR" FIXED(13,2), PRIMARY KEY ("MANDT", "GUID"))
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

SELECT TABLENAME FROM DOMAIN.FOREIGNKEYCOLUMNS WHERE REFSCHEMANAME = 'SAP' AND REFTABLENAME = 'OWN'
--
SELECT 1 FROM "SAP"."OWN" LIMIT 1
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" LIMIT 2, 1
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0300') ORDER BY t."MANDT", t."GUID" LIMIT 2, 1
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
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_ID_log" l
--
SELECT l."id" FROM "SAP"."spile_WORKSPACE_ID_log" l WHERE l."id" > -1 AND l."id" <= 9 ORDER BY l."id" LIMIT 20000
--
INSERT INTO "SAP"."spile_WORKSPACE_drained" ("capture", "id") VALUES (?, ?)
--
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id" LIMIT 1000
--
DELETE FROM "SAP"."spile_WORKSPACE_ID_log" WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(255) BYTE NOT NULL, "spile_gone" SMALLINT, PRIMARY KEY ("MANDT", "GUID"))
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
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(16) BYTE NOT NULL, "TXZ01" VARCHAR(40) UNICODE, "NETWR" FIXED(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
UPDATE "SAP"."OWN" t SET ("TXZ01", "NETWR") = (SELECT r."TXZ01", r."NETWR" FROM "SAP"."_spile_rows_ID" r WHERE t."MANDT" = r."MANDT" AND t."GUID" = r."GUID") WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_rows_ID" r WHERE 1 = 1 AND t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID"
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT count(*) FROM "SAP"."spile_WORKSPACE_ID_log" l
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < X'0400') ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= X'0400') ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = 'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
ALTER TABLE "SAP"."COPY" ADD ("ADDED" VARCHAR(5) UNICODE)
--
ALTER TABLE "SAP"."COPY" MODIFY ("TXZ01" VARCHAR(80) UNICODE)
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
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(255) BYTE NOT NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" VARCHAR(3) UNICODE NOT NULL, "GUID" VARCHAR(255) BYTE NOT NULL, PRIMARY KEY ("MANDT", "GUID"))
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
DROP TRIGGER "spile_WORKSPACE_ID_dc3b" OF "SAP"."/ABC/ITEMS"
--
DROP TRIGGER "spile_WORKSPACE_ID_ic3b" OF "SAP"."/ABC/ITEMS"
--
DROP TRIGGER "spile_WORKSPACE_ID_uc3b" OF "SAP"."/ABC/ITEMS"
--
DROP TABLE "SAP"."spile_WORKSPACE_ID_log"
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
-- ok driver: MaxDB 03.80 through 03.80 03.80
-- not ok isolation: there are no snapshots, so a drain may take part of a transaction and leave the rest to the next
-- ok privileges: SELECT on the table

-- ======== script for row images with an archiving user

GRANT CREATEIN, DROPIN ON "SAP" TO "SPILE"
//
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" FIXED(19) NOT NULL, PRIMARY KEY ("capture", "id"))
//
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" SMALLINT, "gaps" FIXED(19))
//
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" VARCHAR(200) UNICODE NOT NULL PRIMARY KEY, "table_schema" VARCHAR(200) UNICODE, "table_name" VARCHAR(200) UNICODE)
//
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" FIXED(19), "source_id" VARCHAR(200) UNICODE, "version" FIXED(19), "token" VARCHAR(200) UNICODE, "workspace_path" VARCHAR(200) UNICODE, "only_row" FIXED(19) NOT NULL PRIMARY KEY)
//
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', '/workspace', 1)
//
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', 'SAP', '/ABC/ITEMS')
//
CREATE TABLE "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("id" FIXED(18) NOT NULL DEFAULT SERIAL, "key_1" VARCHAR(22) UNICODE, "key_2" VARCHAR(48) BYTE, "value_83d22fc22115" VARCHAR(80) UNICODE, "value_190d1907e9fe" FIXED(13,2), "value_b45616416caf" VARCHAR(5) UNICODE, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
//
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0)
//
CREATE TRIGGER "spile_0123abcd_3d2c03b7f0fd_i73d" FOR "SAP"."/ABC/ITEMS" AFTER INSERT EXECUTE
(
TRY
  INSERT INTO "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (:NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'I');
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
//
CREATE TRIGGER "spile_0123abcd_3d2c03b7f0fd_u73d" FOR "SAP"."/ABC/ITEMS" AFTER UPDATE EXECUTE
(
TRY
  IF OLD."MANDT" = NEW."MANDT" AND OLD."GUID" = NEW."GUID" THEN
    INSERT INTO "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (:NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'U')
  ELSE BEGIN
    INSERT INTO "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (:OLD."MANDT", :OLD."GUID", :OLD."TXZ01", :OLD."NETWR", :OLD."ADDED", 'D');
    INSERT INTO "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (:NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'I');
  END;
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
//
CREATE TRIGGER "spile_0123abcd_3d2c03b7f0fd_d73d" FOR "SAP"."/ABC/ITEMS" AFTER DELETE EXECUTE
(
TRY
  INSERT INTO "SAP"."spile_0123abcd_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES (:OLD."MANDT", :OLD."GUID", :OLD."TXZ01", :OLD."NETWR", :OLD."ADDED", CASE WHEN USER IN ('ARCHIVER') THEN 'M' ELSE 'D' END);
CATCH
  STOP ($rc, 'cannot write the log of Spile');
)
//
DROP TRIGGER "spile_0123abcd_3d2c03b7f0fd_i73d" OF "SAP"."/ABC/ITEMS"
//
DROP TRIGGER "spile_0123abcd_3d2c03b7f0fd_u73d" OF "SAP"."/ABC/ITEMS"
//
DROP TRIGGER "spile_0123abcd_3d2c03b7f0fd_d73d" OF "SAP"."/ABC/ITEMS"
//
DROP TABLE "SAP"."spile_0123abcd_3d2c03b7f0fd_log"
//
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd'
//
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd'
//
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = 'spile_0123abcd_abcitems_3d2c03b7f0fd'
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

SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_ID_log" l ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY l."key_1", l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--

