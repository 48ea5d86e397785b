import { useState } from "preact/hooks";
import { api, requireAllDone } from "../api/client";
import type { StatementResult } from "../api/types";
import { counted } from "../format";
import { useAction } from "../hooks";
import { Empty, Feedback, Warnings } from "../ui/feedback";
import { Form, TextField } from "../ui/fields";
import { Card, Page } from "../ui/layout";
import { ValueTable } from "../ui/tables";

/** Outlives a visit to another page. It is not stored, as a statement can hold a password. */
let lastText = "SELECT * FROM M_REMOTE_SUBSCRIPTIONS;";

function summary({ rows, truncated }: StatementResult) {
  if (!rows) return "Done";
  return truncated ? `The first ${counted(rows.length, "row")}. The script stopped here.` : counted(rows.length, "row");
}

export function Sql() {
  const [sql, setSql] = useState(lastText);
  const [results, setResults] = useState<StatementResult[]>([]);
  const action = useAction();
  const execute = async () => {
    setResults([]);
    const answer = await api.post<{ results: StatementResult[] }>("/sql", { sql });
    setResults(answer.results);
    for (const result of answer.results) requireAllDone(result, "/sql");
  };
  const submit = () => action.isBusy || action.run(execute);
  return (
    <Page
      title="SQL"
      about="DuckDB's SQL over the workspace's database, and SAP HANA's statements for remote subscriptions."
    >
      <div
        class="card"
        onKeyDown={(event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit())}
      >
        <Form onSubmit={submit}>
          <TextField label="Statements" lines={8} required value={sql} onChange={(text) => setSql((lastText = text))} />
          <div class="row">
            <button class="primary" disabled={action.isBusy}>
              Run
            </button>
            <small class="muted">
              or <kbd>Ctrl</kbd> + <kbd>Enter</kbd>. Each run is a session of its own.
            </small>
          </div>
        </Form>
      </div>
      <Feedback of={action} />
      {results.length === 0 && !action.isBusy && !action.problem && <Empty title="Results appear here" />}
      {results.map((result, index) => (
        <Card key={index} title={`Statement ${index + 1}`} about={summary(result)}>
          <Warnings texts={result.messages ?? []} />
          {result.columns && <ValueTable names={result.columns.map((each) => each.name)} rows={result.rows ?? []} />}
        </Card>
      ))}
    </Page>
  );
}
