import { api, path } from "../../api/client";
import type { FlowSummary } from "../../api/types";
import { count, moment } from "../../format";
import { pollSeconds, useConnections, useIsAdmin, useLoad } from "../../hooks";
import { link } from "../../router";
import { Empty, Loaded } from "../../ui/feedback";
import { Badge, Page } from "../../ui/layout";
import { Named, Table } from "../../ui/tables";
import { WithConnections } from "../../ui/WithConnections";
import type { FlowDocument } from "./document";
import { FlowBuilder } from "./FlowBuilder";
import { FlowMonitor, schedule } from "./FlowMonitor";

function FlowList() {
  const flows = useLoad(() => api.get<{ flows: FlowSummary[] }>("/flows"), [], pollSeconds);
  return (
    <Page
      title="Flows"
      about="A flow takes many objects from one source to one target, on a schedule."
      actions={
        useIsAdmin() && (
          <a class="button primary" href={link("flows", "+")}>
            New flow
          </a>
        )
      }
    >
      <Loaded from={flows}>
        {(data) => (
          <Table
            items={data.flows}
            empty={
              <Empty title="No flows yet">
                Choose tables and views, a target and an interval, and Spile keeps the copies current.
              </Empty>
            }
            columns={[
              [
                "Name",
                (each) => (
                  <Named about={`${each.source} → ${each.target}`}>
                    <a href={link("flows", each.name)}>{each.name}</a>
                  </Named>
                ),
              ],
              ["State", (each) => <Badge state={each.state} />],
              ["Schedule", schedule, "tight"],
              ["Objects", (each) => count(each.object_count), "number"],
              ["Rows", (each) => count(each.rows), "number"],
              ["Next run", (each) => moment(each.next_run_at), "number"],
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

const NewFlow = () => (
  <Page title="New flow" parent={["Flows", link("flows")]}>
    <WithConnections>
      {(connections, source) => <FlowBuilder connections={connections} stored={{ name: "", source, objects: [] }} />}
    </WithConnections>
  </Page>
);

function EditFlow({ name }: { name: string }) {
  const connections = useConnections();
  const exported = useLoad(
    () =>
      Promise.all([
        api.get<{ flow: FlowDocument }>(path`/flows/${name}/export`),
        api.get<FlowSummary>(path`/flows/${name}`),
      ]),
    [name],
  );
  return (
    <Page title={`Edit ${name}`} parent={[name, link("flows", name)]}>
      <Loaded from={exported}>
        {([{ flow }, { source }]) => (
          <Loaded from={connections}>
            {(all) => <FlowBuilder connections={all} stored={flow} location={source} />}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

/** No flow can have the name "+". */
export function Flows({ at: [name, part] }: { at: string[] }) {
  if (!name) return <FlowList />;
  if (name === "+") return <NewFlow />;
  return part === "edit" ? <EditFlow name={name} /> : <FlowMonitor key={name} name={name} />;
}
