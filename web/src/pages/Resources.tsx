import { useState } from "preact/hooks";
import { api, path } from "../api/client";
import type { Capture } from "../api/types";
import { count, counted } from "../format";
import { useAction, useLoad } from "../hooks";
import { navigate } from "../router";
import { ConfirmButton, Empty, Feedback, Loaded } from "../ui/feedback";
import { Checkbox, ConnectionSelect, toggled } from "../ui/fields";
import { Badge, Card, Page } from "../ui/layout";
import { Named, Table } from "../ui/tables";
import { WithConnections } from "../ui/WithConnections";
import { AsConnection } from "./objects/AsConnection";

const fullName = (capture: Capture) => [capture.schema, capture.table].filter(Boolean).join(".");
const identity = (capture: Capture) => `${capture.workspace} ${fullName(capture)}`;

function Captures({ source }: { source: string }) {
  const route = path`/connections/${source}/captures`;
  const captures = useLoad(async () => (await api.get<{ captures: Capture[] }>(route)).captures, [route]);
  const action = useAction(captures.reload);
  const [ticked, setTicked] = useState<string[]>([]);
  // An unreadable entry names no table, and a request without tables would remove all of its workspace's.
  const removable = captures.data?.filter((each) => each.table) ?? [];
  const selected = removable.filter((each) => ticked.includes(identity(each)));

  const remove = async (chosen: Capture[]) => {
    setTicked([]);
    for (const owner of new Set(chosen.map((each) => each.workspace)))
      await api.delete(route, { owner, objects: chosen.filter((each) => each.workspace === owner).map(fullName) });
    return `Deleted ${counted(chosen.length, "log table")}, with the triggers.`;
  };
  const removeButton = (label: string, chosen: Capture[]) => (
    <ConfirmButton
      label={label}
      question={`Delete ${counted(chosen.length, "log table")}?`}
      disabled={chosen.length === 0 || action.isBusy}
      onConfirm={() => action.run(() => remove(chosen))}
    >
      The triggers and logs of {chosen.map(fullName).join(", ")} leave the source. Changes are no longer recorded for
      any flow or service that reads them.
    </ConfirmButton>
  );
  const tickbox = (each: Capture) => (
    <Checkbox
      bare
      label={`Select ${each.table}`}
      disabled={!each.table}
      value={selected.includes(each)}
      onChange={(isIn) => setTicked(toggled(ticked, identity(each), isIn))}
    />
  );
  return (
    <Card
      title="Log tables"
      actions={
        <>
          <button onClick={captures.reload}>Refresh</button>
          <button disabled={removable.length === 0} onClick={() => setTicked(removable.map(identity))}>
            Select all
          </button>
          {removeButton("Delete selected", selected)}
        </>
      }
    >
      <Feedback of={action} />
      <Loaded from={captures}>
        {(items) => (
          <Table
            items={items}
            keyOf={identity}
            empty={
              <Empty title="Spile has nothing in this source">
                The first run of a flow or a service makes its log tables and triggers.
              </Empty>
            }
            columns={[
              ["", tickbox, "tight"],
              ["Table", (each) => <Named about={each.schema}>{each.table}</Named>],
              [
                "Workspace",
                (each) => (
                  <Named about={each.own ? undefined : each.workspace_path}>
                    {each.own ? "This one" : each.workspace}
                  </Named>
                ),
              ],
              ["State", (each) => <Badge state={each.state} />],
              ["Rows in the log", (each) => count(each.log_rows), "number"],
              ["Actions", (each) => each.table && removeButton("Delete", [each]), "actions"],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export const Resources = ({ at: [source] }: { at: string[] }) => (
  <Page
    title="CDC resources"
    about="The log tables and triggers in a source, also those that other workspaces have left."
  >
    <WithConnections>
      {(connections, first) => (
        <>
          <div class="inline">
            <ConnectionSelect
              label="Connection"
              connections={connections}
              value={source ?? first}
              onChange={(name) => navigate("resources", name)}
            />
          </div>
          <AsConnection source={source ?? first}>{(name) => <Captures key={name} source={name} />}</AsConnection>
        </>
      )}
    </WithConnections>
  </Page>
);
