import { api, path } from "../../api/client";
import type { Lineage as Explanation } from "../../api/types";
import { inConsoleWords } from "../../api/wording";
import { capitalized, counted } from "../../format";
import { useLoad } from "../../hooks";
import { link } from "../../router";
import { Loaded, Warnings } from "../../ui/feedback";
import { Card } from "../../ui/layout";

export function Lineage({ source, view }: { source: string; view: string }) {
  const lineage = useLoad(() => api.get<Explanation>(path`/connections/${source}/lineage`, { view }), [source, view]);
  return (
    <Loaded from={lineage}>
      {({ name, columns, tables, unmapped_tables, notes, sql }) => (
        <>
          <Warnings
            texts={[
              ...notes.map((note) => inConsoleWords(note)),
              ...unmapped_tables.map(
                (table) => `the view reads ${table}, which its changeDataCapture mapping leaves out`,
              ),
            ]}
          />
          <Card title="Lineage" about="The tables that the view reads, and what a change in each one does">
            <div class="lineage">
              <div class="node root">
                <div class="name">{name}</div>
                <small class="muted">CDS view · {counted(columns.length, "column")}</small>
              </div>
              <ul>
                {tables.map((table) => (
                  <li key={table.name}>
                    <div class="node">
                      <div class="row">
                        <a class="name grow" href={link("objects", source, "table", table.name)}>
                          {table.name}
                        </a>
                        <small class="muted">{counted(table.rows, "row")}</small>
                      </div>
                      <p>{capitalized(table.delta)}</p>
                      <div class="chips">
                        {table.columns.map((column) => (
                          <code key={column}>{column}</code>
                        ))}
                      </div>
                    </div>
                  </li>
                ))}
              </ul>
            </div>
          </Card>
          <details class="card">
            <summary>The SQL that computes it</summary>
            <pre>{sql}</pre>
          </details>
        </>
      )}
    </Loaded>
  );
}
