-- ======== first load into a new table

SET QUOTED_IDENTIFIER ON; SET ANSI_NULLS ON; SET ANSI_WARNINGS ON; SET NOCOUNT OFF; SET DEADLOCK_PRIORITY LOW
--
SET LOCK_TIMEOUT 20000
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME(schema_id) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0) o WHERE o_name LIKE 'spile_%_marker'
--
SELECT SCHEMA_NAME()
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME(schema_id) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0) o WHERE upper(o_name) LIKE upper(N'/ABC/ITEMS') ESCAPE '!'
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME(schema_id) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0) o WHERE o_schema = N'SAP' AND o_name IN (N'COPY', N'copy', N'COPY')
--
SELECT o_schema, o_name, o_kind, o_text FROM (SELECT SCHEMA_NAME(schema_id) o_schema, name o_name, CASE type WHEN 'U' THEN 'table' ELSE 'view' END o_kind, '' o_text
FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0) o WHERE o_schema = N'SAP' AND o_name = N'/ABC/ITEMS'
--
SELECT name, TYPE_NAME(system_type_id) + CASE max_length WHEN -1 THEN '(max)' ELSE '' END,
  CASE WHEN precision > 0 THEN precision WHEN TYPE_NAME(system_type_id) IN ('nchar', 'nvarchar') THEN max_length / 2
    ELSE max_length END,
  scale, is_nullable, 'COLLATE ' + collation_name, '', column_id,
  CASE WHEN is_computed = 1 OR is_identity = 1 THEN 'G' WHEN default_object_id <> 0 THEN 'D' END
FROM sys.columns WHERE object_id = OBJECT_ID(N'"SAP"."/ABC/ITEMS"') ORDER BY column_id
--
SELECT i.name, CASE WHEN i.is_primary_key = 1 THEN 'P' WHEN i.is_unique = 1 THEN 'U' ELSE 'D' END,
  COL_NAME(c.object_id, c.column_id)
FROM sys.indexes i JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
WHERE i.object_id = OBJECT_ID(N'"SAP"."/ABC/ITEMS"') AND i.has_filter = 0 AND i.is_disabled = 0 AND c.key_ordinal > 0
ORDER BY i.index_id, c.key_ordinal
--
SELECT OBJECT_SCHEMA_NAME(parent_id), name, OBJECT_NAME(parent_id), CASE is_disabled WHEN 0 THEN 1 ELSE 0 END,
  CONCAT(object_id, ' ', CONVERT(varchar(30), modify_date, 126)), OBJECT_DEFINITION(object_id)
FROM sys.triggers WHERE OBJECT_SCHEMA_NAME(parent_id) = N'SAP' AND name LIKE 'spile_WORKSPACE_abcitems_ID_%' ORDER BY name
--
SELECT 'it is memory-optimized, and takes only natively compiled triggers', 'replicate a table on disk'
FROM sys.tables WHERE object_id = OBJECT_ID(N'"SAP"."/ABC/ITEMS"') AND is_memory_optimized = 1
UNION ALL
SELECT 'row security may hide some of its rows', 'switch the security policy off'
FROM sys.security_predicates p JOIN sys.security_policies s ON s.object_id = p.object_id
WHERE p.target_object_id = OBJECT_ID(N'"SAP"."/ABC/ITEMS"') AND p.predicate_type = 0 AND s.is_enabled = 1
--
SELECT DISTINCT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_positions" ("table_schema" nvarchar(200) COLLATE Latin1_General_100_BIN2 NOT NULL, "table_name" nvarchar(200) COLLATE Latin1_General_100_BIN2 NOT NULL, "format" bigint, "subscription_id" nvarchar(200) COLLATE Latin1_General_100_BIN2, "version" bigint, "token" nvarchar(200) COLLATE Latin1_General_100_BIN2, "row_count" bigint, "made_by_spile" smallint, "storage" nvarchar(200) COLLATE Latin1_General_100_BIN2, "columns_digest" nvarchar(200) COLLATE Latin1_General_100_BIN2, "own_columns" nvarchar(max), PRIMARY KEY ("table_schema", "table_name"))
--
CREATE TABLE "SAP"."_spile_chunks" ("stage" nvarchar(200) COLLATE Latin1_General_100_BIN2 NOT NULL, "chunk" bigint NOT NULL, "row_count" bigint, PRIMARY KEY ("stage", "chunk"))
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" nvarchar(3) COLLATE Latin1_General_100_BIN2 NOT NULL, "GUID" varbinary(255) NOT NULL, "TXZ01" nvarchar(40) COLLATE Latin1_General_100_BIN2 NULL, "NETWR" decimal(13,2) NULL)
--
SELECT snapshot_isolation_state FROM sys.databases WHERE database_id = DB_ID()
--
SELECT 1 FROM sys.sequences WHERE object_id = OBJECT_ID(N'"SAP"."spile_WORKSPACE_abcitems_ID_ids"')
--
CREATE TABLE "SAP"."spile_WORKSPACE_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"))
--
CREATE TABLE "SAP"."spile_WORKSPACE_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" smallint, "gaps" bigint)
--
CREATE TABLE "SAP"."spile_WORKSPACE_captures" ("name" nvarchar(200) COLLATE Latin1_General_100_BIN2 NOT NULL PRIMARY KEY, "table_schema" nvarchar(200) COLLATE Latin1_General_100_BIN2, "table_name" nvarchar(200) COLLATE Latin1_General_100_BIN2)
--
CREATE TABLE "SAP"."spile_WORKSPACE_marker" ("format" bigint, "source_id" nvarchar(200) COLLATE Latin1_General_100_BIN2, "version" bigint, "token" nvarchar(200) COLLATE Latin1_General_100_BIN2, "workspace_path" nvarchar(200) COLLATE Latin1_General_100_BIN2, "only_row" bigint NOT NULL PRIMARY KEY)
--
INSERT INTO "SAP"."spile_WORKSPACE_marker" VALUES (1, 'ID', 0, 'ID', 'PATH', 1)
--
INSERT INTO "SAP"."spile_WORKSPACE_captures" VALUES ('spile_WORKSPACE_abcitems_ID', N'SAP', N'/ABC/ITEMS')
--
CREATE SEQUENCE "SAP"."spile_WORKSPACE_abcitems_ID_ids" AS bigint START WITH 1 CACHE 1000
--
CREATE TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" ("id" bigint NOT NULL DEFAULT (NEXT VALUE FOR "SAP"."spile_WORKSPACE_abcitems_ID_ids"), "key_1" nvarchar(22) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "key_2" varbinary(48) NULL, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
--
ALTER TABLE "SAP"."spile_WORKSPACE_abcitems_ID_log" SET (LOCK_ESCALATION = DISABLE)
--
ALTER INDEX ALL ON "SAP"."spile_WORKSPACE_abcitems_ID_log" SET (ALLOW_PAGE_LOCKS = OFF)
--
INSERT INTO "SAP"."spile_WORKSPACE_fillings" VALUES ('ID', 1, 0)
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i55e" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER INSERT AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID", 'I' FROM inserted n
END
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u55e" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER UPDATE AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  IF UPDATE("MANDT") OR UPDATE("GUID")
  BEGIN
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT o."MANDT", o."GUID", 'D' FROM deleted o
      WHERE NOT EXISTS (SELECT 1 FROM inserted n WHERE o."MANDT" = n."MANDT" AND CAST(o."MANDT" AS varbinary(8000)) = CAST(n."MANDT" AS varbinary(8000)) AND o."GUID" = n."GUID")
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID",
      CASE WHEN EXISTS (SELECT 1 FROM deleted o WHERE o."MANDT" = n."MANDT" AND CAST(o."MANDT" AS varbinary(8000)) = CAST(n."MANDT" AS varbinary(8000)) AND o."GUID" = n."GUID") THEN 'U' ELSE 'I' END FROM inserted n
  END
  ELSE
    INSERT INTO "SAP"."spile_WORKSPACE_abcitems_ID_log" ("key_1", "key_2", "operation") SELECT n."MANDT", n."GUID", 'U' FROM inserted n
END
--
CREATE TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d55e" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER DELETE AS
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
SELECT TOP 1 1 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK)
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK) WHERE l."operation" = 'I'
--
SELECT COUNT_BIG(*) FROM (SELECT TOP 1 1 one FROM "SAP"."/ABC/ITEMS") s
--
SELECT object_id, COUNT(*) FROM sys.partitions WHERE object_id = OBJECT_ID(N'"SAP"."/ABC/ITEMS"') AND index_id < 2
GROUP BY object_id
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "chunk", "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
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
SELECT "row_count" FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
--
DELETE FROM "SAP"."_spile_chunks" WHERE "stage" = N'ID'
--
SELECT 1 FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY'
--
INSERT INTO "SAP"."_spile_positions" VALUES (N'SAP', N'COPY', 1, '-', 0, '-', 0, 1, '-', 'ID', NULL)
--
CREATE TABLE "SAP"."COPY" ("MANDT" nvarchar(3) COLLATE Latin1_General_100_BIN2 NOT NULL, "GUID" varbinary(255) NOT NULL, "TXZ01" nvarchar(40) COLLATE Latin1_General_100_BIN2 NULL, "NETWR" decimal(13,2) NULL, PRIMARY KEY ("MANDT", "GUID"))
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

SELECT OBJECT_NAME(parent_object_id) FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID(N'"SAP"."OWN"')
--
SELECT TOP 1 1 FROM "SAP"."OWN"
--
SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", "columns_digest", "own_columns" FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'OWN'
--
SELECT "name", "table_schema", "table_name" FROM "SAP"."spile_WORKSPACE_captures" ORDER BY 2, 3
--
DELETE FROM "SAP"."OWN" WHERE 1 = 0
--
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" nvarchar(3) COLLATE SQL_Latin1_General_CP850_BIN2 NOT NULL, "GUID" varbinary(16) NOT NULL, "TXZ01" nvarchar(40) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "NETWR" decimal(13,2) NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE RTRIM("MANDT") IN ('100', '3') AND "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0300) ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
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
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK)
--
SELECT TOP 20000 l."id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK) WHERE l."id" > -1 AND l."id" <= 9 ORDER BY l."id"
--
INSERT INTO "SAP"."spile_WORKSPACE_drained" ("capture", "id") VALUES (?, ?)
--
SELECT l."key_1", l."key_2", t."TXZ01", t."NETWR", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_drained" d JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK) ON l."id" = d."id" AND d."capture" = 'ID' GROUP BY CAST(l."key_1" AS varbinary(8000)), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK) ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(l."key_1" AS varbinary(8000)) AND t."GUID" = l."key_2"
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'ID', "version" = 1, "token" = 'ID', "workspace_path" = 'PATH' WHERE "token" = 'ID'
--
SELECT TOP 1000 "id" FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 ORDER BY "id"
--
DELETE FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" WITH (READPAST, READCOMMITTEDLOCK) WHERE "id" IN (1,2,9)
--
DELETE FROM "SAP"."spile_WORKSPACE_drained" WHERE "capture" = 'ID' AND "id" > -1 AND "id" <= 9
--
CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" nvarchar(3) COLLATE Latin1_General_100_BIN2 NOT NULL, "GUID" varbinary(255) NOT NULL, "spile_gone" smallint, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_keys_ID" ("MANDT", "GUID", "spile_gone") VALUES (?, ?, ?)
--
SELECT TOP 1 1 FROM "SAP"."_spile_keys_ID" r WHERE r."spile_gone" = 1
--
DELETE t FROM "SAP"."COPY" t JOIN "SAP"."_spile_keys_ID" r ON t."MANDT" = r."MANDT" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(r."MANDT" AS varbinary(8000)) AND t."GUID" = r."GUID" WHERE r."spile_gone" = 1
--
INSERT INTO "SAP"."COPY" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
DROP TABLE "SAP"."_spile_keys_ID"
--

-- ======== delta that updates in place

CREATE TABLE "SAP"."_spile_keys_ID" ("MANDT" nvarchar(3) COLLATE SQL_Latin1_General_CP850_BIN2 NOT NULL, "GUID" varbinary(16) NOT NULL, "spile_gone" smallint, PRIMARY KEY ("MANDT", "GUID"))
--
DELETE t FROM "SAP"."OWN" t JOIN "SAP"."_spile_keys_ID" r ON t."MANDT" = r."MANDT" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(r."MANDT" AS varbinary(8000)) AND t."GUID" = r."GUID" WHERE r."spile_gone" = 1
--
CREATE TABLE "SAP"."_spile_rows_ID" ("MANDT" nvarchar(3) COLLATE SQL_Latin1_General_CP850_BIN2 NOT NULL, "GUID" varbinary(16) NOT NULL, "TXZ01" nvarchar(40) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "NETWR" decimal(13,2) NULL, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_rows_ID" ("MANDT", "GUID", "TXZ01", "NETWR") VALUES (?, ?, ?, ?)
--
UPDATE t SET "TXZ01" = r."TXZ01", "NETWR" = r."NETWR" FROM "SAP"."OWN" t JOIN "SAP"."_spile_rows_ID" r ON t."MANDT" = r."MANDT" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(r."MANDT" AS varbinary(8000)) AND t."GUID" = r."GUID" WHERE 1 = 1
--
INSERT INTO "SAP"."OWN" ("MANDT", "GUID", "TXZ01", "NETWR") SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."_spile_rows_ID" r WHERE NOT EXISTS (SELECT 1 FROM "SAP"."OWN" t WHERE t."MANDT" = r."MANDT" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(r."MANDT" AS varbinary(8000)) AND t."GUID" = r."GUID")
--
DROP TABLE "SAP"."_spile_rows_ID"
--

-- ======== verify and capture list

SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."COPY"
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID" OFFSET 2 ROWS FETCH NEXT 1 ROWS ONLY
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WITH (READPAST, READCOMMITTEDLOCK)
--

-- ======== a column is added and another widened

SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" <= '100' AND ("MANDT" < '100' OR "MANDT" = '100' AND "GUID" < 0x0400) ORDER BY t."MANDT", t."GUID"
--
SELECT "MANDT", "GUID", "TXZ01", "NETWR", "ADDED" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') AND "MANDT" >= '100' AND ("MANDT" > '100' OR "MANDT" = '100' AND "GUID" >= 0x0400) ORDER BY t."MANDT", t."GUID"
--
UPDATE "SAP"."_spile_positions" SET "own_columns" = N'MANDT|GUID|TXZ01|NETWR|ADDED' WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY'
--
ALTER TABLE "SAP"."COPY" ADD "ADDED" nvarchar(5) COLLATE Latin1_General_100_BIN2 NULL
--
ALTER TABLE "SAP"."COPY" ALTER COLUMN "TXZ01" nvarchar(80) COLLATE Latin1_General_100_BIN2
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
CREATE TABLE "SAP"."_spile_stage_ID" ("MANDT" nvarchar(3) COLLATE Latin1_General_100_BIN2 NOT NULL, "GUID" varbinary(255) NOT NULL)
--
SELECT "MANDT", "GUID" FROM "SAP"."/ABC/ITEMS" t WHERE "MANDT" IN ('100') ORDER BY t."MANDT", t."GUID"
--
CREATE TABLE "SAP"."_spile_next_ID" ("MANDT" nvarchar(3) COLLATE Latin1_General_100_BIN2 NOT NULL, "GUID" varbinary(255) NOT NULL, PRIMARY KEY ("MANDT", "GUID"))
--
INSERT INTO "SAP"."_spile_next_ID" ("MANDT", "GUID") SELECT "MANDT", "GUID" FROM "SAP"."_spile_stage_ID"
--
DROP TABLE "SAP"."COPY"
--
EXEC sp_rename N'"SAP"."_spile_next_ID"', N'COPY'
--

-- ======== drop

DELETE FROM "SAP"."_spile_positions" WHERE "table_schema" = N'SAP' AND "table_name" = N'COPY' AND "subscription_id" = 'ID'
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_d55e"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_i55e"
--
DROP TRIGGER "SAP"."spile_WORKSPACE_abcitems_ID_u55e"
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
SELECT 'ALTER on the table', HAS_PERMS_BY_NAME(N'"SAP"."/ABC/ITEMS"', 'OBJECT', 'ALTER')
UNION ALL SELECT 'VIEW DEFINITION on the table', HAS_PERMS_BY_NAME(N'"SAP"."/ABC/ITEMS"', 'OBJECT', 'VIEW DEFINITION')
UNION ALL SELECT 'CREATE TABLE', HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE')
--
-- ok driver: SQL Server 03.80 through 03.80 03.80
-- ok isolation: a drain reads one snapshot
-- ok privileges: SELECT on the table
-- ok privileges: ALTER on the table

-- ======== script for row images with an archiving user

SET QUOTED_IDENTIFIER ON; SET ANSI_NULLS ON; SET ANSI_WARNINGS ON; SET NOCOUNT OFF; SET DEADLOCK_PRIORITY LOW
GO
GRANT SELECT, ALTER, VIEW DEFINITION ON "SAP"."/ABC/ITEMS" TO "SPILE"
GO
GRANT CREATE TABLE TO "SPILE"
GO
GRANT ALTER, SELECT, INSERT, UPDATE, DELETE, REFERENCES ON SCHEMA::"SAP" TO "SPILE"
GO
CREATE TABLE "SAP"."spile_0123abcd_drained" ("capture" CHAR(12) NOT NULL, "id" bigint NOT NULL, PRIMARY KEY ("capture", "id"))
GO
CREATE TABLE "SAP"."spile_0123abcd_fillings" ("capture" CHAR(12) NOT NULL PRIMARY KEY, "had_rows" smallint, "gaps" bigint)
GO
CREATE TABLE "SAP"."spile_0123abcd_captures" ("name" nvarchar(200) COLLATE Latin1_General_100_BIN2 NOT NULL PRIMARY KEY, "table_schema" nvarchar(200) COLLATE Latin1_General_100_BIN2, "table_name" nvarchar(200) COLLATE Latin1_General_100_BIN2)
GO
CREATE TABLE "SAP"."spile_0123abcd_marker" ("format" bigint, "source_id" nvarchar(200) COLLATE Latin1_General_100_BIN2, "version" bigint, "token" nvarchar(200) COLLATE Latin1_General_100_BIN2, "workspace_path" nvarchar(200) COLLATE Latin1_General_100_BIN2, "only_row" bigint NOT NULL PRIMARY KEY)
GO
INSERT INTO "SAP"."spile_0123abcd_marker" VALUES (1, 'source', 0, 'token', N'/workspace', 1)
GO
INSERT INTO "SAP"."spile_0123abcd_captures" VALUES ('spile_0123abcd_abcitems_3d2c03b7f0fd', N'SAP', N'/ABC/ITEMS')
GO
CREATE SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids" AS bigint START WITH 1 CACHE 1000
GO
CREATE TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("id" bigint NOT NULL DEFAULT (NEXT VALUE FOR "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids"), "key_1" nvarchar(22) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "key_2" varbinary(48) NULL, "value_83d22fc22115" nvarchar(80) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "value_190d1907e9fe" decimal(13,2) NULL, "value_b45616416caf" nvarchar(5) COLLATE SQL_Latin1_General_CP850_BIN2 NULL, "operation" CHAR(1) NOT NULL, PRIMARY KEY ("id"))
GO
ALTER TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" SET (LOCK_ESCALATION = DISABLE)
GO
ALTER INDEX ALL ON "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" SET (ALLOW_PAGE_LOCKS = OFF)
GO
INSERT INTO "SAP"."spile_0123abcd_fillings" VALUES ('3d2c03b7f0fd', 1, 0)
GO
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_i22f" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER INSERT AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", 'I' FROM inserted n
END
GO
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_u22f" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER UPDATE AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  IF UPDATE("MANDT") OR UPDATE("GUID")
  BEGIN
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", 'D' FROM deleted o
      WHERE NOT EXISTS (SELECT 1 FROM inserted n WHERE o."MANDT" = n."MANDT" AND CAST(o."MANDT" AS varbinary(8000)) = CAST(n."MANDT" AS varbinary(8000)) AND o."GUID" = n."GUID")
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED",
      CASE WHEN EXISTS (SELECT 1 FROM deleted o WHERE o."MANDT" = n."MANDT" AND CAST(o."MANDT" AS varbinary(8000)) = CAST(n."MANDT" AS varbinary(8000)) AND o."GUID" = n."GUID") THEN 'U' ELSE 'I' END FROM inserted n
  END
  ELSE
    INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT n."MANDT", n."GUID", n."TXZ01", n."NETWR", n."ADDED", 'U' FROM inserted n
END
GO
CREATE TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_d22f" ON "SAP"."/ABC/ITEMS" WITH EXECUTE AS SELF AFTER DELETE AS
BEGIN
  SET NOCOUNT ON
  SET ROWCOUNT 0
  INSERT INTO "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log" ("key_1", "key_2", "value_83d22fc22115", "value_190d1907e9fe", "value_b45616416caf", "operation") SELECT o."MANDT", o."GUID", o."TXZ01", o."NETWR", o."ADDED", CASE WHEN ORIGINAL_LOGIN() IN (N'ARCHIVER') OR CAST(SESSION_CONTEXT(N'spile_user') AS nvarchar(128)) IN (N'ARCHIVER') THEN 'M' ELSE 'D' END FROM deleted o
END
GO
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_i22f"
GO
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_u22f"
GO
DROP TRIGGER "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_d22f"
GO
DROP TABLE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_log"
GO
DROP SEQUENCE "SAP"."spile_0123abcd_abcitems_3d2c03b7f0fd_ids"
GO
DELETE FROM "SAP"."spile_0123abcd_drained" WHERE "capture" = '3d2c03b7f0fd'
GO
DELETE FROM "SAP"."spile_0123abcd_fillings" WHERE "capture" = '3d2c03b7f0fd'
GO
DELETE FROM "SAP"."spile_0123abcd_captures" WHERE "name" = N'spile_0123abcd_abcitems_3d2c03b7f0fd'
GO
DROP TABLE "SAP"."spile_0123abcd_drained"
GO
DROP TABLE "SAP"."spile_0123abcd_fillings"
GO
DROP TABLE "SAP"."spile_0123abcd_captures"
GO
DROP TABLE "SAP"."spile_0123abcd_marker"
GO

-- ======== drain of row images, in a snapshot where the server can have them

SET TRANSACTION ISOLATION LEVEL SNAPSHOT
--
SELECT TOP 1 1 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--
SELECT COUNT_BIG(*) FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."operation" = 'I'
--
SELECT MAX(l."id") FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l
--
SELECT TOP 20000 l."id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l WHERE l."id" > -1 AND l."id" <= 3 ORDER BY l."id"
--
SELECT l."key_1", l."key_2", CASE WHEN t."MANDT" IS NULL THEN CASE l."operation" WHEN 'M' THEN 'M' ELSE 'D' END WHEN l."operation" = 'I' THEN 'I' ELSE 'U' END, l."id", 1 FROM (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY CAST(l."key_1" AS varbinary(8000)), l."key_2") g JOIN "SAP"."spile_WORKSPACE_abcitems_ID_log" l ON l."id" = g."id" LEFT JOIN "SAP"."/ABC/ITEMS" t ON t."MANDT" = l."key_1" AND CAST(t."MANDT" AS varbinary(8000)) = CAST(l."key_1" AS varbinary(8000)) AND t."GUID" = l."key_2"
--
SELECT l."key_1", l."key_2", l."operation", l."id", 0 FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l LEFT JOIN (SELECT MAX(l."id") "id" FROM "SAP"."spile_WORKSPACE_abcitems_ID_log" l GROUP BY CAST(l."key_1" AS varbinary(8000)), l."key_2") g ON g."id" = l."id" WHERE g."id" IS NULL
--
UPDATE "SAP"."spile_WORKSPACE_marker" SET "source_id" = 'source', "version" = 0, "token" = 'token', "workspace_path" = N'/workspace' WHERE "token" = 'token'
--

