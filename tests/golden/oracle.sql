-- ======== first load into a new table

ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_COMP = BINARY NLS_SORT = BINARY NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'
--
ALTER SESSION SET DDL_LOCK_TIMEOUT = 20
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT OWNER o_schema, TABLE_NAME o_name, LOWER(TABLE_TYPE) o_kind, COMMENTS o_text FROM ALL_TAB_COMMENTS
WHERE TABLE_NAME NOT LIKE 'BIN$%' AND OWNER NOT IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y')) o WHERE o_name LIKE 'spile_%_marker'
--
SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT OWNER o_schema, TABLE_NAME o_name, LOWER(TABLE_TYPE) o_kind, COMMENTS o_text FROM ALL_TAB_COMMENTS
WHERE TABLE_NAME NOT LIKE 'BIN$%' AND OWNER NOT IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y')) o WHERE upper(o_name) LIKE upper('/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT OWNER o_schema, TABLE_NAME o_name, LOWER(TABLE_TYPE) o_kind, COMMENTS o_text FROM ALL_TAB_COMMENTS
WHERE TABLE_NAME NOT LIKE 'BIN$%' AND OWNER NOT IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y')) o WHERE o_schema = 'SAP' AND o_name IN ('COPY', 'copy', 'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT OWNER o_schema, TABLE_NAME o_name, LOWER(TABLE_TYPE) o_kind, COMMENTS o_text FROM ALL_TAB_COMMENTS
WHERE TABLE_NAME NOT LIKE 'BIN$%' AND OWNER NOT IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'Y')) o WHERE o_schema = 'SAP' AND o_name = '/ABC/ITEMS'
--
SELECT COLUMN_NAME,
  CASE WHEN DATA_TYPE = 'NUMBER' AND DATA_SCALE IS NULL THEN 'FLOATING NUMBER'
    WHEN DATA_TYPE LIKE 'TIMESTAMP(_)' THEN 'TIMESTAMP' ELSE DATA_TYPE END,
  CASE WHEN DATA_TYPE = 'NUMBER' THEN NVL(DATA_PRECISION, 38) WHEN CHAR_LENGTH > 0 THEN CHAR_LENGTH ELSE DATA_LENGTH END,
  DATA_SCALE, DECODE(NULLABLE, 'Y', 1, 0), NULL, NULL, 0,
  CASE WHEN VIRTUAL_COLUMN = 'YES' THEN 'G' WHEN DEFAULT_LENGTH > 0 THEN 'D' END
FROM ALL_TAB_COLS WHERE OWNER = 'SAP' AND TABLE_NAME = '/ABC/ITEMS' AND HIDDEN_COLUMN = 'NO' ORDER BY COLUMN_ID
--
SELECT i.INDEX_NAME, CASE WHEN k.CONSTRAINT_NAME IS NOT NULL THEN 'P' WHEN i.UNIQUENESS = 'UNIQUE' THEN 'U' ELSE 'D' END,
  c.COLUMN_NAME
FROM ALL_INDEXES i JOIN ALL_IND_COLUMNS c ON c.INDEX_OWNER = i.OWNER AND c.INDEX_NAME = i.INDEX_NAME
LEFT JOIN ALL_CONSTRAINTS k ON k.OWNER = i.TABLE_OWNER AND k.TABLE_NAME = i.TABLE_NAME AND k.INDEX_NAME = i.INDEX_NAME
  AND k.CONSTRAINT_TYPE = 'P' AND k.STATUS = 'ENABLED'
WHERE i.TABLE_OWNER = 'SAP' AND i.TABLE_NAME = '/ABC/ITEMS' AND i.INDEX_TYPE IN ('NORMAL', 'IOT - TOP')
ORDER BY i.INDEX_NAME, c.COLUMN_POSITION
--
SELECT t.OWNER, t.TRIGGER_NAME, t.TABLE_NAME,
  CASE WHEN t.STATUS = 'ENABLED' AND NOT EXISTS (SELECT 1 FROM ALL_ERRORS e WHERE e.OWNER = t.OWNER
    AND e.NAME = t.TRIGGER_NAME AND e.TYPE = 'TRIGGER' AND e.ATTRIBUTE = 'ERROR') THEN 1 ELSE 0 END,
  o.OBJECT_ID || TO_CHAR(o.LAST_DDL_TIME, ' YYYYMMDDHH24MISS'), t.TRIGGER_BODY
FROM ALL_TRIGGERS t
LEFT JOIN ALL_OBJECTS o ON o.OWNER = t.OWNER AND o.OBJECT_NAME = t.TRIGGER_NAME AND o.OBJECT_TYPE = 'TRIGGER'
WHERE t.TABLE_OWNER = 'SAP' AND t.TRIGGER_NAME LIKE 'spile_WORKSPACE_abcitems_ID_%' ORDER BY t.TRIGGER_NAME
--
SELECT 'the policy ' || POLICY_NAME || ' may hide some of its rows', 'grant EXEMPT ACCESS POLICY to the user'
FROM ALL_POLICIES WHERE OBJECT_OWNER = 'SAP' AND OBJECT_NAME = '/ABC/ITEMS' AND SEL = 'YES' AND ENABLE = 'YES'
  AND NOT EXISTS (SELECT 1 FROM SESSION_PRIVS WHERE PRIVILEGE = 'EXEMPT ACCESS POLICY')
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" VARCHAR2(255 CHAR) NOT NULL, "table_name" VARCHAR2(255 CHAR) NOT NULL, "format" NUMBER(19), "subscription_id" VARCHAR2(255 CHAR), "version" NUMBER(19), "token" VARCHAR2(255 CHAR), "row_count" NUMBER(19), "made_by_spile" NUMBER(5), "storage" VARCHAR2(255 CHAR), "columns_digest" VARCHAR2(255 CHAR), "own_columns" CLOB, PRIMARY KEY ("table_schema", "table_name"))
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" VARCHAR2(255 CHAR) NOT NULL, "chunk" NUMBER(19) NOT NULL, "row_count" NUMBER(19), PRIMARY KEY ("stage", "chunk"))
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(255) NOT NULL, "TXZ01" VARCHAR2(40 CHAR), "NETWR" NUMBER(13,2))
--
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE
--
SELECT 1 FROM ALL_SEQUENCES WHERE SEQUENCE_OWNER = 'SAP' AND SEQUENCE_NAME = 'spile_WORKSPACE_abcitems_ID_ids'
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" NUMBER(19) NOT NULL, PRIMARY KEY ("capture", "id"))
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" NUMBER(5), "gaps" NUMBER(19))
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" VARCHAR2(255 CHAR) NOT NULL PRIMARY KEY, "table_schema" VARCHAR2(255 CHAR), "table_name" VARCHAR2(255 CHAR))
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" NUMBER(19), "source_id" VARCHAR2(255 CHAR), "version" NUMBER(19), "token" VARCHAR2(255 CHAR), "workspace_path" VARCHAR2(255 CHAR), "only_row" NUMBER(19) NOT NULL PRIMARY KEY)
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', 'SAP', '/ABC/ITEMS')
--
CREATE SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids" CACHE 1000
--
CREATE TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id" NUMBER(19) NOT NULL, "key_1" VARCHAR2(22 CHAR), "key_2" RAW(48), "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) SEGMENT CREATION IMMEDIATE
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_a717" AFTER INSERT OR UPDATE OR DELETE ON "SAP"."/ABC/ITEMS" FOR EACH ROW DISABLE
BEGIN
  IF INSERTING THEN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", 'I');
  ELSIF DELETING THEN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :OLD."MANDT", :OLD."GUID", 'D');
  ELSIF :OLD."MANDT" = :NEW."MANDT" AND :OLD."GUID" = :NEW."GUID" THEN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", 'U');
  ELSE
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :OLD."MANDT", :OLD."GUID", 'D');
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id", "key_1", "key_2", "operation") VALUES ("SAP"."spile_WORKSPACE_abcitems_ID_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", 'I');
  END IF;
END;
--
DECLARE
  is_valid NUMBER;
  problem VARCHAR2(4000);
BEGIN
  SELECT COUNT(*) INTO is_valid FROM ALL_OBJECTS
  WHERE OWNER = 'SAP' AND OBJECT_NAME = 'spile_WORKSPACE_abcitems_ID_a717' AND OBJECT_TYPE = 'TRIGGER' AND STATUS = 'VALID';
  IF is_valid = 0 THEN
    SELECT MIN(TEXT) INTO problem FROM ALL_ERRORS
    WHERE OWNER = 'SAP' AND NAME = 'spile_WORKSPACE_abcitems_ID_a717' AND TYPE = 'TRIGGER' AND ATTRIBUTE = 'ERROR';
    RAISE_APPLICATION_ERROR(-20000, 'the trigger does not compile, and stays disabled: ' || problem);
  END IF;
  EXECUTE IMMEDIATE 'ALTER TRIGGER ' || '"SAP"."spile_WORKSPACE_abcitems_ID_a717"' || ' ENABLE';
END;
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
SELECT count(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."operation" = 'I'
--
SELECT count(*) FROM (SELECT 1 one FROM "SAP"."/ABC/ITEMS" FETCH FIRST 1 ROWS ONLY) s
--
SELECT OBJECT_ID, DATA_OBJECT_ID FROM ALL_OBJECTS
WHERE OWNER = 'SAP' AND OBJECT_NAME = '/ABC/ITEMS' AND OBJECT_TYPE LIKE 'TABLE%' ORDER BY OBJECT_ID
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT count(*) FROM "SAP"."_spile_stage_ID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID"
--
INSERT INTO "SAP"."_spile_stage_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
INSERT INTO "SAP"."_spile_chunks" VALUES ('ID', 0, 2)
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID"
--
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES ('SAP', 'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(255) NOT NULL, "TXZ01" VARCHAR2(40 CHAR), "NETWR" NUMBER(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--
UPDATE "SAP"."_spile_positions" SET "format" = 1, "subscription_id" = 'ID', "version" = 0, "token" = 'ID', "row_count" = 4, "made_by_spile" = 1, "storage" = 'drop ID', "columns_digest" = 'ID', "own_columns" = 'MANDT|GUID|TXZ01|NETWR' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "token" = '-'
--
SELECT "storage" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
DROP TABLE "SAP"."_spile_stage_ID" PURGE
--
UPDATE "SAP"."_spile_positions" SET "storage" = 'ID' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "storage" = 'drop ID'
--

-- ======== first load into the user's table, with a filter

SELECT f.TABLE_NAME FROM ALL_CONSTRAINTS f
JOIN ALL_CONSTRAINTS k ON k.OWNER = f.R_OWNER AND k.CONSTRAINT_NAME = f.R_CONSTRAINT_NAME
WHERE k.OWNER = 'SAP' AND k.TABLE_NAME = 'OWN'
--
SELECT 1 FROM "SAP"."OWN" FETCH FIRST 1 ROWS ONLY
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= HEXTORAW('0300')) ORDER BY t."MANDT", t."GUID"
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
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id" FETCH FIRST 1000 ROWS ONLY
--
DELETE FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(255) NOT NULL, "spile_gone" NUMBER(5), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_keys_ID" ("MANDT", "GUID", "spile_gone") VALUES (?, ?, ?)
--
SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 FETCH FIRST 1 ROWS ONLY
--
DELETE FROM "SAP"."COPY" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
DROP TABLE "SAP"."_spile_keys_ID" PURGE
--

-- ======== delta that updates in place

DELETE FROM "SAP"."OWN" t WHERE EXISTS (SELECT 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(16) NOT NULL, "TXZ01" VARCHAR2(40 CHAR), "NETWR" NUMBER(13,2), PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
MERGE INTO "SAP"."OWN" t USING "SAP"."_spile_rows_ID" r ON (t."MANDT" = r."MANDT" AND t."GUID" = r."GUID") WHEN MATCHED THEN UPDATE SET "TXZ01" = r."TXZ01", "NETWR" = r."NETWR" WHERE 1 = 1
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID" PURGE
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT count(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < HEXTORAW('0400')) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= HEXTORAW('0400')) ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = 'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
ALTER TABLE "SAP"."COPY" ADD ("ADDED" VARCHAR2(5 CHAR))
--
ALTER TABLE "SAP"."COPY" MODIFY ("TXZ01" VARCHAR2(80 CHAR))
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
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(255) NOT NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" VARCHAR2(3 CHAR) NOT NULL, "GUID" RAW(255) NOT NULL, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_next_ID" ("MANDT", "GUID") SELECT "MANDT", "GUID" FROM "SAP"."_spile_stage_ID"
--
DROP TABLE "SAP"."COPY" PURGE
--
ALTER TABLE "SAP"."_spile_next_ID" RENAME TO "COPY"
--

-- ======== drop

DELETE FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "subscription_id" = 'ID'
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_a717"
--
DROP TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" PURGE
--
DROP SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids"
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_fillings" WHERE "capture" = 'ID'
--
DELETE FROM "SAP"."spile_WORKSPACE_captures" WHERE "name" = 'spile_WORKSPACE_abcitems_ID'
--
DROP TABLE "SAP"."spile_WORKSPACE_drained" PURGE
--
DROP TABLE "SAP"."spile_WORKSPACE_fillings" PURGE
--
DROP TABLE "SAP"."spile_WORKSPACE_captures" PURGE
--
DROP TABLE "SAP"."spile_WORKSPACE_marker" PURGE
--

-- ======== checks of the environment

SELECT 1 FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
SELECT 'CREATE ANY TRIGGER, or CREATE TRIGGER as the owner', SIGN(COUNT(*)) FROM SESSION_PRIVS
WHERE PRIVILEGE = 'CREATE ANY TRIGGER' OR (PRIVILEGE = 'CREATE TRIGGER' AND USER = 'SAP')
UNION ALL SELECT 'CREATE TABLE', SIGN(COUNT(*)) FROM SESSION_PRIVS WHERE PRIVILEGE LIKE 'CREATE% TABLE'
UNION ALL SELECT 'CREATE SEQUENCE', SIGN(COUNT(*)) FROM SESSION_PRIVS WHERE PRIVILEGE LIKE 'CREATE% SEQUENCE'
--
-- ok driver: Oracle 03.80 through 03.80 03.80
-- ok isolation: a drain reads one snapshot
-- ok privileges: SELECT on the table
-- ok privileges: CREATE ANY TRIGGER, or CREATE TRIGGER as the owner

-- ======== script for row images with an archiving user

WHENEVER SQLERROR EXIT FAILURE
SET DEFINE OFF
ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_COMP = BINARY NLS_SORT = BINARY NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'
/
GRANT SELECT ON "SAP"."/ABC/ITEMS" TO "SPILE"
/
GRANT CREATE SESSION, CREATE TABLE, CREATE SEQUENCE, CREATE ANY TRIGGER TO "SPILE"
/
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" NUMBER(19) NOT NULL, PRIMARY KEY ("capture", "id"))
/
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" NUMBER(5), "gaps" NUMBER(19))
/
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" VARCHAR2(255 CHAR) NOT NULL PRIMARY KEY, "table_schema" VARCHAR2(255 CHAR), "table_name" VARCHAR2(255 CHAR))
/
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" NUMBER(19), "source_id" VARCHAR2(255 CHAR), "version" NUMBER(19), "token" VARCHAR2(255 CHAR), "workspace_path" VARCHAR2(255 CHAR), "only_row" NUMBER(19) NOT NULL PRIMARY KEY)
/
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', '/workspace', 1)
/
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', 'SAP', '/ABC/ITEMS')
/
CREATE SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids" CACHE 1000 ORDER
/
CREATE TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id" NUMBER(19) NOT NULL, "key_1" VARCHAR2(22 CHAR), "key_2" RAW(48), "value_83d22fc22115" VARCHAR2(80 CHAR), "value_190d1907e9fe" NUMBER(13,2), "value_b45616416caf" VARCHAR2(5 CHAR), "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) SEGMENT CREATION IMMEDIATE
/
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0)
/
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_aa48" AFTER INSERT OR UPDATE OR DELETE ON "SAP"."/ABC/ITEMS" FOR EACH ROW DISABLE
BEGIN
  IF INSERTING THEN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'I');
  ELSIF DELETING THEN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :OLD."MANDT", :OLD."GUID", :OLD."TXZ01", :OLD."NETWR", :OLD."ADDED", CASE WHEN SYS_CONTEXT('USERENV', 'SESSION_USER') IN ('ARCHIVER') OR SYS_CONTEXT('USERENV', 'CLIENT_IDENTIFIER') IN ('ARCHIVER') THEN 'M' ELSE 'D' END);
  ELSIF :OLD."MANDT" = :NEW."MANDT" AND :OLD."GUID" = :NEW."GUID" THEN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'U');
  ELSE
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :OLD."MANDT", :OLD."GUID", :OLD."TXZ01", :OLD."NETWR", :OLD."ADDED", 'D');
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id", "key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") VALUES ("SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids".NEXTVAL, :NEW."MANDT", :NEW."GUID", :NEW."TXZ01", :NEW."NETWR", :NEW."ADDED", 'I');
  END IF;
END;
/
DECLARE
  is_valid NUMBER;
  problem VARCHAR2(4000);
BEGIN
  SELECT COUNT(*) INTO is_valid FROM ALL_OBJECTS
  WHERE OWNER = 'SAP' AND OBJECT_NAME = 'spile_0123abcd_abcitems_3d2c03b7f0fd_aa48' AND OBJECT_TYPE = 'TRIGGER' AND STATUS = 'VALID';
  IF is_valid = 0 THEN
    SELECT MIN(TEXT) INTO problem FROM ALL_ERRORS
    WHERE OWNER = 'SAP' AND NAME = 'spile_0123abcd_abcitems_3d2c03b7f0fd_aa48' AND TYPE = 'TRIGGER' AND ATTRIBUTE = 'ERROR';
    RAISE_APPLICATION_ERROR(-20000, 'the trigger does not compile, and stays disabled: ' || problem);
  END IF;
  EXECUTE IMMEDIATE 'ALTER TRIGGER ' || '"SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_aa48"' || ' ENABLE';
END;
/
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_aa48"
/
DROP TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" PURGE
/
DROP SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids"
/
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd'
/
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd'
/
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = 'spile_0123abcd_abcitems_3d2c03b7f0fd'
/
DROP TABLE "SAP"."spile_0123abcd_drained" PURGE
/
DROP TABLE "SAP"."spile_0123abcd_fillings" PURGE
/
DROP TABLE "SAP"."spile_0123abcd_captures" PURGE
/
DROP TABLE "SAP"."spile_0123abcd_marker" PURGE
/

-- ======== drain of row images, in a snapshot where the server can have them

SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY l."key_1", l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--

