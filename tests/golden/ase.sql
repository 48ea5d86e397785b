-- ======== first load into a new table

SET QUOTED_IDENTIFIER ON
--
SET ANSINULL ON
--
SET NOCOUNT OFF
--
SET TEXTSIZE 2147483647
--
SET STRING_RTRUNCATION ON
--
SET LOCK WAIT 20
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT user_name(uid) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sysobjects WHERE type IN ('U', 'V')) o WHERE o_name LIKE 'spile_%_marker'
--
SELECT user_name()
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT user_name(uid) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sysobjects WHERE type IN ('U', 'V')) o WHERE upper(o_name) LIKE upper('/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT user_name(uid) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sysobjects WHERE type IN ('U', 'V')) o WHERE o_schema = 'SAP' AND o_name IN ('COPY', 'copy', 'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT user_name(uid) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sysobjects WHERE type IN ('U', 'V')) o WHERE o_schema = 'SAP' AND o_name = '/ABC/ITEMS'
--
SELECT c.name, CASE WHEN y.usertype < 100 THEN y.name ELSE
    (SELECT min(b.name) FROM systypes b WHERE b.type = y.type AND b.usertype < 100) END,
  CASE WHEN y.name IN ('unichar', 'univarchar') THEN c.length / 2 ELSE isnull(convert(int, c.prec), c.length) END,
  c.scale, sign(c.status & 8), '', '', 0,
  CASE WHEN c.computedcol IS NOT NULL OR c.status & 128 <> 0 THEN 'G' WHEN c.cdefault <> 0 THEN 'D' END
FROM syscolumns c JOIN systypes y ON y.usertype = c.usertype JOIN sysobjects o ON o.id = c.id
WHERE o.uid = user_id('SAP') AND o.name = '/ABC/ITEMS' AND o.type = 'U' ORDER BY c.colid
--
SELECT i.name, CASE WHEN i.status & 2048 <> 0 THEN 'P' WHEN i.status & 2 <> 0 THEN 'U' ELSE 'D' END,
  index_col(o.name, i.indid, v.number, o.uid)
FROM sysobjects o, sysindexes i, master.dbo.spt_values v
WHERE o.uid = user_id('SAP') AND o.name = '/ABC/ITEMS' AND i.id = o.id AND i.indid BETWEEN 1 AND 254
  AND v.type = 'P' AND v.number BETWEEN 1 AND 31 AND index_col(o.name, i.indid, v.number, o.uid) IS NOT NULL
ORDER BY i.indid, v.number
--
SELECT user_name(g.uid), g.name, o.name, 1 - sign(isnull(k.status, 0) & 1024), g.id, x.text
FROM sysobjects g JOIN sysobjects o ON o.id = g.deltrig JOIN syscomments x ON x.id = g.id
LEFT JOIN sysconstraints k ON k.constrid = g.id
WHERE g.type = 'TR' AND o.uid = user_id('SAP') AND g.name LIKE 'spile_WORKSPACE_abcitems_ID_%' ORDER BY g.name, x.colid2, x.colid
--
SELECT 'before version 16, a new trigger silently replaces the one that a table has', 'upgrade the server'
WHERE @@version_number < 16000
UNION ALL
SELECT 'only its owner can make triggers whose log every writer may fill', 'connect as the owner of the table'
WHERE user_name() <> 'SAP'
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" varchar(255) NOT NULL, "table_name" varchar(255) NOT NULL, "format" bigint, "subscription_id" varchar(255), "version" bigint, "token" varchar(255), "row_count" bigint, "made_by_spile" smallint, "storage" varchar(255), "columns_digest" varchar(255), "own_columns" unitext NULL, PRIMARY KEY ("table_schema", "table_name")) LOCK DATAROWS
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" varchar(255) NOT NULL, "chunk" bigint NOT NULL, "row_count" bigint, PRIMARY KEY ("stage", "chunk")) LOCK DATAROWS
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" univarchar(3) NOT NULL, "GUID" varbinary(255) NOT NULL, "TXZ01" univarchar(40) NULL, "NETWR" decimal(13,2) NULL) LOCK DATAROWS
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id")) LOCK DATAROWS
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" smallint, "gaps" bigint) LOCK DATAROWS
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" varchar(255) NOT NULL PRIMARY KEY, "table_schema" varchar(255), "table_name" varchar(255)) LOCK DATAROWS
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" bigint, "source_id" varchar(255), "version" bigint, "token" varchar(255), "workspace_path" varchar(255), "only_row" bigint NOT NULL PRIMARY KEY) LOCK DATAROWS
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', 'SAP', '/ABC/ITEMS')
--
CREATE TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id" numeric(18,0) IDENTITY, "key_1" varchar(22) NULL, "key_2" varbinary(48) NULL, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) LOCK DATAROWS WITH identity_gap = 10000
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER spile_WORKSPACE_abcitems_ID_i734 ON "SAP"."/ABC/ITEMS" FOR INSERT ORDER 1 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID", 'I' FROM inserted n
END
--
CREATE TRIGGER spile_WORKSPACE_abcitems_ID_u734 ON "SAP"."/ABC/ITEMS" FOR UPDATE ORDER 1 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  IF UPDATE("MANDT") OR UPDATE("GUID")
  BEGIN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT o."MANDT", o."GUID", 'D' FROM deleted o
      WHERE NOT EXISTS (SELECT 1 FROM inserted n WHERE o."MANDT" = n."MANDT" AND CONVERT(varbinary(1800), o."MANDT") = CONVERT(varbinary(1800), n."MANDT") AND o."GUID" = n."GUID")
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID",
      CASE WHEN EXISTS (SELECT 1 FROM deleted o WHERE o."MANDT" = n."MANDT" AND CONVERT(varbinary(1800), o."MANDT") = CONVERT(varbinary(1800), n."MANDT") AND o."GUID" = n."GUID") THEN 'U' ELSE 'I' END FROM inserted n
  END
  ELSE
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID", 'U' FROM inserted n
END
--
CREATE TRIGGER spile_WORKSPACE_abcitems_ID_d734 ON "SAP"."/ABC/ITEMS" FOR DELETE ORDER 1 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT o."MANDT", o."GUID", 'D' FROM deleted o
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
SELECT TOP 1 1 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST WHERE l."operation" = 'I'
--
SELECT COUNT_BIG(*) FROM (SELECT TOP 1 1 one FROM "SAP"."/ABC/ITEMS") s
--
SELECT o.id, count(*) FROM sysobjects o JOIN syspartitions p ON p.id = o.id AND p.indid < 2
WHERE o.uid = user_id('SAP') AND o.name = '/ABC/ITEMS' GROUP BY o.id
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" ROWS LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID" ROWS LIMIT 1 OFFSET 2
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT COUNT_BIG(*) FROM "SAP"."_spile_stage_ID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0300) ORDER BY t."MANDT", t."GUID"
--
INSERT INTO "SAP"."_spile_stage_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
INSERT INTO "SAP"."_spile_chunks" VALUES ('ID', 0, 2)
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID"
--
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = 'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES ('SAP', 'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" univarchar(3) NOT NULL, "GUID" varbinary(255) NOT NULL, "TXZ01" univarchar(40) NULL, "NETWR" decimal(13,2) NULL, PRIMARY KEY ("MANDT", "GUID")) LOCK DATAROWS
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

SELECT object_name(r.tableid) FROM sysreferences r JOIN sysobjects o ON o.id = r.reftabid
WHERE o.uid = user_id('SAP') AND o.name = 'OWN'
--
SELECT TOP 1 1 FROM "SAP"."OWN"
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" varchar(3) NOT NULL, "GUID" varbinary(16) NOT NULL, "TXZ01" varchar(40) NULL, "NETWR" decimal(13,2) NULL) LOCK DATAROWS
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" ROWS LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID" ROWS LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0300) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID"
--
DELETE FROM "SAP"."OWN"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_stage_ID"
--

-- ======== delta

SELECT TOP 1 1 FROM "SAP"."COPY"
--
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST
--
SELECT TOP 20000 l."id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST WHERE l."id" > -1 AND l."id" <= 9 ORDER BY l."id"
--
INSERT INTO "SAP"."spile_WORKSPACE_drained" ("capture", "id") VALUES (?, ?)
--
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY CONVERT(varbinary(1800), l."key_1"), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), l."key_1") AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT TOP 1000 "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id"
--
DELETE FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" univarchar(3) NOT NULL, "GUID" varbinary(255) NOT NULL, "spile_gone" smallint, PRIMARY KEY ("MANDT", "GUID")) LOCK DATAROWS
--
INSERT INTO "SAP"."_spile_keys_ID" ("MANDT", "GUID", "spile_gone") VALUES (?, ?, ?)
--
SELECT TOP 1 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1
--
DELETE "SAP"."COPY" FROM "SAP"."COPY" t, "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), r."MANDT") AND t."GUID" = r."GUID"
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
DROP TABLE "SAP"."_spile_keys_ID"
--

-- ======== delta that updates in place

CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" varchar(3) NOT NULL, "GUID" varbinary(16) NOT NULL, "spile_gone" smallint, PRIMARY KEY ("MANDT", "GUID")) LOCK DATAROWS
--
DELETE "SAP"."OWN" FROM "SAP"."OWN" t, "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1 AND t."MANDT" = r."MANDT" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), r."MANDT") AND t."GUID" = r."GUID"
--
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" varchar(3) NOT NULL, "GUID" varbinary(16) NOT NULL, "TXZ01" varchar(40) NULL, "NETWR" decimal(13,2) NULL, PRIMARY KEY ("MANDT", "GUID")) LOCK DATAROWS
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
UPDATE "SAP"."OWN" SET "TXZ01" = r."TXZ01", "NETWR" = r."NETWR" FROM "SAP"."OWN" t, "SAP"."_spile_rows_ID" r WHERE 1 = 1 AND t."MANDT" = r."MANDT" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), r."MANDT") AND t."GUID" = r."GUID"
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), r."MANDT") AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID"
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID" ROWS LIMIT 1 OFFSET 2
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = 'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY'
--
ALTER TABLE "SAP"."COPY" ADD "ADDED" univarchar(5) NULL
--
ALTER TABLE "SAP"."COPY" MODIFY "TXZ01" univarchar(80)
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
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" univarchar(3) NOT NULL, "GUID" varbinary(255) NOT NULL) LOCK DATAROWS
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" univarchar(3) NOT NULL, "GUID" varbinary(255) NOT NULL, PRIMARY KEY ("MANDT", "GUID")) LOCK DATAROWS
--
INSERT INTO "SAP"."_spile_next_ID" ("MANDT", "GUID") SELECT "MANDT", "GUID" FROM "SAP"."_spile_stage_ID"
--
DROP TABLE "SAP"."COPY"
--
EXEC sp_rename '_spile_next_ID', 'COPY'
--

-- ======== drop

DELETE FROM "SAP"."_spile_positions" WHERE "table_schema" = 'SAP' AND "table_name" = 'COPY' AND "subscription_id" = 'ID'
--
DROP TRIGGER spile_WORKSPACE_abcitems_ID_d734
--
DROP TRIGGER spile_WORKSPACE_abcitems_ID_i734
--
DROP TRIGGER spile_WORKSPACE_abcitems_ID_u734
--
DROP TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log"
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
-- ok driver: ASE 03.80 through 03.80 03.80
-- not ok isolation: there are no snapshots, so a drain may take part of a transaction and leave the rest to the next
-- ok privileges: SELECT on the table

-- ======== script for row images with an archiving user

SET QUOTED_IDENTIFIER ON
go
SET ANSINULL ON
go
SET NOCOUNT OFF
go
SET TEXTSIZE 2147483647
go
SET STRING_RTRUNCATION ON
go
GRANT CREATE TABLE, CREATE TRIGGER TO "SPILE"
go
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id")) LOCK DATAROWS
go
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" smallint, "gaps" bigint) LOCK DATAROWS
go
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" varchar(255) NOT NULL PRIMARY KEY, "table_schema" varchar(255), "table_name" varchar(255)) LOCK DATAROWS
go
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" bigint, "source_id" varchar(255), "version" bigint, "token" varchar(255), "workspace_path" varchar(255), "only_row" bigint NOT NULL PRIMARY KEY) LOCK DATAROWS
go
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', '/workspace', 1)
go
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', 'SAP', '/ABC/ITEMS')
go
CREATE TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id" numeric(18,0) IDENTITY, "key_1" varchar(22) NULL, "key_2" varbinary(48) NULL, "value_83d22fc22115" varchar(80) NULL, "value_190d1907e9fe" decimal(13,2) NULL, "value_b45616416caf" varchar(5) NULL, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id")) LOCK DATAROWS WITH identity_gap = 10000
go
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0)
go
CREATE TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_idce ON "SAP"."/ABC/ITEMS" FOR INSERT ORDER 14785 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", 'I' FROM inserted n
END
go
CREATE TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_udce ON "SAP"."/ABC/ITEMS" FOR UPDATE ORDER 14785 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  IF UPDATE("MANDT") OR UPDATE("GUID")
  BEGIN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", 'D' FROM deleted o
      WHERE NOT EXISTS (SELECT 1 FROM inserted n WHERE o."MANDT" = n."MANDT" AND CONVERT(varbinary(1800), o."MANDT") = CONVERT(varbinary(1800), n."MANDT") AND o."GUID" = n."GUID")
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED",
      CASE WHEN EXISTS (SELECT 1 FROM deleted o WHERE o."MANDT" = n."MANDT" AND CONVERT(varbinary(1800), o."MANDT") = CONVERT(varbinary(1800), n."MANDT") AND o."GUID" = n."GUID") THEN 'U' ELSE 'I' END FROM inserted n
  END
  ELSE
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", 'U' FROM inserted n
END
go
CREATE TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_ddce ON "SAP"."/ABC/ITEMS" FOR DELETE ORDER 14785 AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", CASE WHEN suser_name() IN ('ARCHIVER') THEN 'M' ELSE 'D' END FROM deleted o
END
go
DROP TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_idce
go
DROP TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_udce
go
DROP TRIGGER spile_0123abcd_abcitems_3d2c03b7f0fd_ddce
go
DROP TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log"
go
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd'
go
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd'
go
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = 'spile_0123abcd_abcitems_3d2c03b7f0fd'
go
DROP TABLE "SAP"."spile_0123abcd_drained"
go
DROP TABLE "SAP"."spile_0123abcd_fillings"
go
DROP TABLE "SAP"."spile_0123abcd_captures"
go
DROP TABLE "SAP"."spile_0123abcd_marker"
go

-- ======== drain of row images, in a snapshot where the server can have them

SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY CONVERT(varbinary(1800), l."key_1"), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND CONVERT(varbinary(1800), t."MANDT") = CONVERT(varbinary(1800), l."key_1") AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = d."id" AND d."capture" = 'ID' LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l READPAST ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY CONVERT(varbinary(1800), l."key_1"), l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--

