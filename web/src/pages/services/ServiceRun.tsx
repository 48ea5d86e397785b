import { useState } from "preact/hooks";
import { api, parseExactly, path, send } from "../../api/client";
import type { Outcome, Row, Service } from "../../api/types";
import { counted, sum } from "../../format";
import { useAction } from "../../hooks";
import { Feedback } from "../../ui/feedback";
import { Select } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { RowTable } from "../../ui/tables";

const formats = [
  ["json", "JSON"],
  ["jsonl", "JSON Lines"],
  ["csv", "CSV"],
  ["parquet", "Parquet"],
];
const maxShownBytes = 5 << 20;
const maxShownRows = 100;
const downloadStartMilliseconds = 60_000;

function download(content: Blob, name: string) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), downloadStartMilliseconds);
}

function consequence({ state, initial_load, to }: Service) {
  if (state === "not initialized")
    return `The first run makes a log table and triggers in the source, and ${initial_load ? "extracts the table" : "extracts no rows"}.`;
  return to
    ? `A run writes the waiting changes to ${to}.`
    : "A run takes the waiting changes: no other caller of this service will get them.";
}

export function ServiceRun({ service, onRun }: { service: Service; onRun: () => void }) {
  const route = path`/services/${service.name}`;
  const [format, setFormat] = useState("json");
  const [rows, setRows] = useState<Row[]>([]);
  const action = useAction(onRun);

  const write = async () => {
    const { objects } = await api.get<{ objects: Outcome[] }>(`${route}/run`);
    return `Wrote ${counted(sum(objects.map((each) => each.applied)), "row")} to ${service.to}.`;
  };
  const take = async (recover: boolean) => {
    setRows([]);
    const response = await send("GET", `${route}/run`, recover ? { format, recover } : { format, confirm: "explicit" });
    const content = await response.blob();
    const file = `${service.name}.${format}`;
    download(content, file);
    // The position moves only once the browser has the whole answer.
    if (!recover) await api.post(`${route}/confirm`, { answer: response.headers.get("Spile-Answer") ?? "" });
    if (format === "json" && content.size <= maxShownBytes) setRows(parseExactly<Row[]>(await content.text()));
    return `Downloaded ${counted(Number(response.headers.get("Spile-Rows")), "row")} as ${file}.`;
  };
  const url = new URL(`api/v1${route}/run${service.to ? "" : `?format=${format}`}`, location.href);
  return (
    <>
      <Card title="Run" about={consequence(service)}>
        <div class="inline">
          {service.to ? (
            <button class="primary" disabled={action.isBusy} onClick={() => action.run(write)}>
              Run and write
            </button>
          ) : (
            <>
              <Select label="Format" options={formats} value={format} onChange={setFormat} />
              <button class="primary" disabled={action.isBusy} onClick={() => action.run(() => take(false))}>
                Run and download
              </button>
              <button
                disabled={action.isBusy || service.state === "not initialized"}
                onClick={() => action.run(() => take(true))}
              >
                Download the last answer again
              </button>
            </>
          )}
        </div>
        <Feedback of={action} />
      </Card>
      {rows.length > 0 && (
        <Card title="Answer" about={rows.length > maxShownRows ? `The first ${maxShownRows} rows` : undefined}>
          <RowTable rows={rows.slice(0, maxShownRows)} />
        </Card>
      )}
      <Card title="Automate" about="A program runs the service with this request">
        <pre>{`TOKEN=$(spile token create --service ${service.name})\ncurl --fail -H "Authorization: Bearer $TOKEN" '${url.href}'`}</pre>
      </Card>
    </>
  );
}
