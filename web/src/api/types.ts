/** What the routes under /api/v1 give, as far as the console reads it. Times are seconds since 1970. */

export interface Caller {
  name: string;
  scope: "admin" | "read" | "service";
  services: string[];
}

export interface Subscription {
  name: string;
  object: string;
  target: string;
  state: string;
  rows: number;
  lag_seconds: number;
  backlog: number;
  last_job: { finished_at: number } | null;
  last_error: string | null;
}

export interface Status {
  subscriptions: Subscription[];
  warnings: string[];
}

export interface Partition {
  state: string;
  rows: number;
  seconds?: number;
}

export interface Job {
  connection_id: number;
  subscription: string;
  phase: string;
  status: string;
  started_at: number;
  finished_at: number | null;
  read: number;
  applied: number;
  message: string;
  partitions: Partition[];
}

export interface Outcome {
  name: string;
  phase: string;
  applied: number;
  error?: string;
  hint?: string;
}

export interface Verdict {
  name: string;
  rows: number;
  missing: number;
  extra: number;
  different: number;
  pending: number;
  repaired: boolean;
  samples: { key: string; problem: string }[];
  error?: string;
}

export interface Connection {
  name: string;
  url: string;
}

export interface SourceObject {
  schema: string;
  name: string;
  kind: string;
  description: string;
}

export interface SourceColumn {
  name: string;
  type: string;
  abap_type: string;
  description: string;
}

export interface Description {
  schema: string;
  name: string;
  description: string;
  key: string[];
  columns: SourceColumn[];
}

export interface Lineage extends Description {
  tables: { name: string; columns: string[]; rows: number; delta: string }[];
  unmapped_tables: string[];
  notes: string[];
  sql: string;
}

export type Value = string | number | boolean | null;
export type Row = Record<string, Value>;

export interface RowPage {
  rows: Row[];
  next_offset: number | null;
}

export interface Capture {
  workspace: string;
  workspace_path: string;
  own: boolean;
  schema: string;
  table: string;
  log_rows: number | null;
  state: string;
}

export interface ServiceSettings {
  description: string;
  source: string;
  object: string;
  to: string | null;
  client: string;
  columns: string[];
  where: string;
  initial_load: boolean;
  mcp: boolean;
  mcp_description: string;
}

export interface Service extends ServiceSettings {
  name: string;
  state: "not initialized" | "initialized" | "failed";
  last_run_at: number | null;
  last_error: string | null;
}

export interface FlowSummary {
  name: string;
  state: string;
  source: string;
  target: string;
  interval_seconds: number | null;
  cron: string | null;
  next_run_at: number | null;
  object_count: number;
  rows: number;
}

export interface FlowObjectStatus {
  name: string;
  object: string;
  load: string;
  subscription: string | null;
  state: string;
  rows: number;
  current_at: number | null;
  last_error: string | null;
  initial: { rows: number; seconds: number; finished_at: number | null } | null;
  delta: { read: number; applied: number };
  partitions: Partition[];
  log: (Pick<Job, "phase" | "status" | "started_at" | "read" | "applied"> & {
    seconds: number;
    message: string | null;
  })[];
}

export interface FlowStatus extends FlowSummary {
  objects: FlowObjectStatus[];
}

export interface Deployment {
  differences: string[];
  changes: { name: string; action: string; differences: string[]; columns: { name: string; type: string }[] }[];
  objects: Outcome[];
}

export interface StatementResult {
  columns?: { name: string }[];
  rows?: Value[][];
  messages?: string[];
  truncated?: boolean;
  objects?: Outcome[];
}
