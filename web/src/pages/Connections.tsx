import { useState } from "preact/hooks";
import { api, path } from "../api/client";
import type { Connection } from "../api/types";
import { isSameName } from "../format";
import { getConnections, useAction, useConnections, useDraft } from "../hooks";
import { ConfirmButton, Empty, Feedback, Loaded, Question } from "../ui/feedback";
import { Form, TextField } from "../ui/fields";
import { Dialog, Page } from "../ui/layout";
import { Named, Table } from "../ui/tables";

async function test(source: string) {
  const { url, is_source } = await api.post<{ url: string; is_source: boolean }>("/connections/test", { source });
  return `Connected to ${url}. It can be ${is_source ? "a source" : "a target"}.`;
}

export function AddConnection({ url = "", onClose }: { url?: string; onClose: () => void }) {
  const [draft, change] = useDraft({ name: "", url });
  const [replaced, setReplaced] = useState<Connection>();
  const action = useAction();
  const store = async () => {
    await api.post("/connections", draft);
    onClose();
  };
  const save = async () => {
    const existing = (await getConnections()).find((each) => isSameName(each.name, draft.name));
    return existing ? setReplaced(existing) : store();
  };
  return (
    <Dialog title="Add connection" onClose={onClose}>
      <Form onSubmit={() => action.run(save)}>
        <TextField label="Name" required value={draft.name} onChange={(name) => change({ name })} />
        <TextField
          label="URL"
          required
          placeholder="postgresql://spile:${ERP_PASSWORD}@db.example.com/erp"
          help="Also sqlite:FILE, duckdb:FILE, odbc:CONNECTION_STRING or parquet:FOLDER. It is stored encrypted, and a ${VARIABLE} is read from the server's environment."
          value={draft.url}
          onChange={(url) => change({ url })}
        />
        <Feedback of={action} />
        <footer>
          <button
            type="button"
            disabled={action.isBusy || !draft.url}
            onClick={() => action.run(() => test(draft.url))}
          >
            Test
          </button>
          <button class="primary" disabled={action.isBusy}>
            Save
          </button>
        </footer>
      </Form>
      {replaced && (
        <Question
          label="Replace"
          question={`Replace ${replaced.name}?`}
          onConfirm={() => action.run(store)}
          onClose={() => setReplaced(undefined)}
        >
          That name stands for {replaced.url}. Its flows and services will use the new URL and login.
        </Question>
      )}
    </Dialog>
  );
}

export function Connections() {
  const connections = useConnections();
  const action = useAction(connections.reload);
  const [isAdding, setAdding] = useState(false);
  const remove = async (name: string) => {
    await api.delete(path`/connections/${name}`);
    return `Removed ${name}.`;
  };
  const actions = (name: string) => (
    <>
      <button disabled={action.isBusy} onClick={() => action.run(() => test(name))}>
        Test
      </button>
      <ConfirmButton label="Remove" question={`Remove ${name}?`} onConfirm={() => action.run(() => remove(name))}>
        Spile forgets its URL and login.
      </ConfirmButton>
    </>
  );
  return (
    <Page
      title="Connections"
      about="The sources that Spile reads, and the targets that it writes."
      actions={
        <button class="primary" onClick={() => setAdding(true)}>
          Add connection
        </button>
      }
    >
      <Feedback of={action} />
      <Loaded from={connections}>
        {(items) => (
          <Table
            items={items}
            keyOf={(each) => each.name}
            empty={<Empty title="No connections yet">Add the database of your SAP system first.</Empty>}
            columns={[
              ["Name", (each) => <Named>{each.name}</Named>],
              ["Location", (each) => <code>{each.url}</code>],
              ["Actions", (each) => actions(each.name), "actions"],
            ]}
          />
        )}
      </Loaded>
      {isAdding && (
        <AddConnection
          onClose={() => {
            setAdding(false);
            connections.reload();
          }}
        />
      )}
    </Page>
  );
}
