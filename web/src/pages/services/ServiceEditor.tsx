import { useState } from "preact/hooks";
import { api, path } from "../../api/client";
import type { Connection, Description, ServiceSettings } from "../../api/types";
import { entries } from "../../format";
import { useAction, useDraft } from "../../hooks";
import { ClientField, General, KeyAndParameters } from "../../ui/definition";
import { ConfirmButton, Empty, Feedback, Loaded } from "../../ui/feedback";
import { Checkbox, ConnectionSelect, Form, TextField, toggled } from "../../ui/fields";
import { Card, Dialog } from "../../ui/layout";
import { PagedRows, Table } from "../../ui/tables";
import { AsConnection } from "../objects/AsConnection";
import { describingColumns, useDescription } from "../objects/columns";
import { Search } from "../objects/Search";

type Definition = ServiceSettings & { name: string };

/** The server takes these, but does not give them back. */
const untold = { key: "", parameter: "", table: "" };

type Draft = Definition & typeof untold;

export const httpDestination = "HTTP response";

export const blankService: Definition = {
  name: "",
  description: "",
  source: "",
  object: "",
  to: null,
  client: "",
  columns: [],
  where: "",
  initial_load: true,
  mcp: false,
  mcp_description: "",
};

/** Only these are sent, as a stored URL is shown without its login. */
function differences(draft: Draft, before: Definition) {
  const names = (Object.keys(blankService) as (keyof Definition)[]).filter(
    (name) => JSON.stringify(draft[name]) !== JSON.stringify(before[name]),
  );
  const list = (text: string, separator: string) => (text.trim() ? entries(text, separator) : undefined);
  return {
    ...Object.fromEntries(names.map((name) => [name, draft[name] ?? ""])),
    key: list(draft.key, ","),
    parameter: list(draft.parameter, "\n"),
    table: (draft.to && draft.table.trim()) || undefined,
  };
}

interface ChoiceProps {
  /** Empty for all, also those that the table gets later. */
  columns: string[];
  onChange: (columns: string[]) => void;
}

function ColumnChoice({ object, columns, onChange }: ChoiceProps & { object: Description }) {
  const all = object.columns.map((each) => each.name);
  const chosen = all.filter((name) => columns.length === 0 || columns.includes(name) || object.key.includes(name));
  const choose = (names: string[]) =>
    onChange(names.length === all.length ? [] : all.filter((name) => names.includes(name)));
  const tickbox = ({ name }: { name: string }) => (
    <Checkbox
      bare
      label={`Include ${name}`}
      disabled={object.key.includes(name)}
      value={chosen.includes(name)}
      onChange={(isIn) => choose(toggled(chosen, name, isIn))}
    />
  );
  return (
    <>
      <div class="row">
        <span class="muted grow">
          {chosen.length} of {all.length} output columns
        </span>
        <button type="button" onClick={() => choose(all)}>
          All
        </button>
        <button type="button" disabled={object.key.length === 0} onClick={() => choose(object.key)}>
          Only the key
        </button>
      </div>
      <Table items={object.columns} columns={[["", tickbox, "tight"], ...describingColumns(object)]} />
    </>
  );
}

function OutputColumns({ source, object, ...choice }: ChoiceProps & { source: string; object: string }) {
  return <Loaded from={useDescription(source, object)}>{(data) => <ColumnChoice object={data} {...choice} />}</Loaded>;
}

function Preview({ draft: { source, object, columns, where, client } }: { draft: Draft }) {
  const [asked, setAsked] = useState<{ round: number; parameters: Record<string, string | string[] | undefined> }>();
  const ask = () =>
    setAsked({ round: (asked?.round ?? 0) + 1, parameters: { object, columns, where, client: client || undefined } });
  return (
    <Card
      title="Preview"
      about="Reads the source as it is now, and installs nothing"
      actions={
        <button type="button" onClick={ask}>
          Load preview
        </button>
      }
    >
      {asked && (
        <AsConnection key={asked.round} source={source}>
          {(name) => (
            <PagedRows
              route={path`/connections/${name}/rows`}
              parameters={asked.parameters}
              empty="No row meets the condition"
            />
          )}
        </AsConnection>
      )}
    </Card>
  );
}

interface EditorProps {
  stored: Definition;
  isNew?: boolean;
  connections: Connection[];
  onSaved: (name: string) => void;
}

export function ServiceEditor({ stored, isNew, connections, onSaved }: EditorProps) {
  const [draft, change] = useDraft<Draft>({ ...stored, ...untold });
  const [isSearching, setSearching] = useState(false);
  const action = useAction();
  const save = async (reload = false) => {
    if (isNew) await api.post("/services", differences(draft, blankService));
    else await api.patch(path`/services/${stored.name}`, { ...differences(draft, stored), reload });
    onSaved(draft.name);
  };
  const text = (field: "name" | "description" | "mcp_description" | "where" | "client" | keyof typeof untold) => ({
    value: draft[field],
    onChange: (value: string) => change({ [field]: value }),
  });
  const asStored = isNew ? undefined : "As it is";
  const choose = (object: string) => {
    change({ object, columns: [] });
    setSearching(false);
  };
  return (
    <>
      <Form onSubmit={() => action.run(save)}>
        <div class="halves">
          <General isNew={isNew} name={text("name")} description={text("description")}>
            <Checkbox label="Enable MCP access" value={draft.mcp} onChange={(mcp) => change({ mcp })} />
            {draft.mcp && (
              <TextField
                label="MCP description"
                help="What an agent is told about this service"
                {...text("mcp_description")}
              />
            )}
          </General>
          <Card title="Source and destination">
            <ConnectionSelect
              label="Connection"
              connections={connections}
              value={draft.source}
              onChange={(source) => change({ source, object: "", columns: [] })}
            />
            <ConnectionSelect
              label="Destination"
              connections={connections}
              none={httpDestination}
              value={draft.to ?? ""}
              onChange={(to) => change({ to: to || null })}
            />
            {draft.to && <TextField label="Target table" placeholder={asStored ?? draft.object} {...text("table")} />}
            <Checkbox
              label="Extract table on first run"
              value={draft.initial_load}
              onChange={(isOn) => change({ initial_load: isOn })}
            />
          </Card>
        </div>
        <Card
          title="Table"
          about={draft.object}
          actions={
            <button type="button" onClick={() => setSearching(true)}>
              Select table
            </button>
          }
        >
          {draft.object ? (
            <>
              <AsConnection source={draft.source}>
                {(source) => (
                  <OutputColumns
                    source={source}
                    object={draft.object}
                    columns={draft.columns}
                    onChange={(columns) => change({ columns })}
                  />
                )}
              </AsConnection>
              <div class="inline top">
                <div class="grow">
                  <TextField
                    label="WHERE clause"
                    lines={2}
                    placeholder="WERKS in ('1000', '2000')"
                    {...text("where")}
                  />
                </div>
                <ClientField {...text("client")} />
              </div>
              <KeyAndParameters keyColumns={text("key")} parameters={text("parameter")} placeholder={asStored} />
            </>
          ) : (
            <Empty title="No table or view is selected" />
          )}
        </Card>
        {draft.object && <Preview key={draft.object} draft={draft} />}
        <Feedback of={action} />
        <footer>
          {action.problem?.asksForReload && (
            <ConfirmButton
              label="Save and start over"
              question="Start this service over?"
              onConfirm={() => action.run(() => save(true))}
            >
              The changes that wait are dropped, and its next run is a first one.
            </ConfirmButton>
          )}
          <button class="primary" disabled={action.isBusy || !draft.object}>
            Save
          </button>
        </footer>
      </Form>
      {isSearching && (
        <Dialog wide title="Search tables and views" onClose={() => setSearching(false)}>
          <AsConnection source={draft.source}>
            {(source) => (
              <Search
                source={source}
                choice={(name) => (
                  <button class="link" onClick={() => choose(name)}>
                    {name}
                  </button>
                )}
              />
            )}
          </AsConnection>
        </Dialog>
      )}
    </>
  );
}
