import { useState } from "preact/hooks";
import type { Connection } from "../../api/types";
import { counted, isSameName } from "../../format";
import { useDraft } from "../../hooks";
import { ClientField, General } from "../../ui/definition";
import { Empty } from "../../ui/feedback";
import { Checkbox, ConnectionSelect, Form, Select, TextField, toggled } from "../../ui/fields";
import { Card, Dialog } from "../../ui/layout";
import { Named, Table } from "../../ui/tables";
import { AsConnection } from "../objects/AsConnection";
import { Search } from "../objects/Search";
import { DeployDialog } from "./DeployDialog";
import { defaultLoad, loadTypes, spelledOut, type FlowDocument, type FlowObject } from "./document";
import { Projection } from "./Projection";

function AddObjects({
  source,
  present,
  onAdd,
}: {
  source: string;
  present: string[];
  onAdd: (names: string[]) => void;
}) {
  const [names, setNames] = useState<string[]>([]);
  const choice = (name: string) => (
    <Checkbox
      label={name}
      disabled={present.includes(name)}
      value={names.includes(name) || present.includes(name)}
      onChange={(isIn) => setNames(toggled(names, name, isIn))}
    />
  );
  return (
    <Dialog
      wide
      title="Add source objects"
      onClose={() => onAdd([])}
      actions={
        <button class="primary" disabled={names.length === 0} onClick={() => onAdd(names)}>
          Add {counted(names.length, "object")}
        </button>
      }
    >
      <AsConnection source={source}>{(name) => <Search source={name} choice={choice} />}</AsConnection>
    </Dialog>
  );
}

const projectionSummary = ({ where, columns, exclude, key, parameters }: FlowObject) =>
  [where && "Filter", (columns ?? exclude) && "Mapping", key && "Key", parameters && "Parameters"]
    .filter(Boolean)
    .join(", ") || "All rows and columns";

interface BuilderProps {
  stored: FlowDocument;
  /** Of the stored flow's source. */
  location?: string;
  connections: Connection[];
}

export function FlowBuilder({ stored, location, connections }: BuilderProps) {
  const isNew = !stored.name;
  const [flow, change] = useDraft(stored);
  const [open, setOpen] = useState<"search" | "deploy">();
  const objects = flow.objects.map(spelledOut);
  const [projected, setProjected] = useState(-1);

  const changeObject = (index: number, changes: Partial<FlowObject>) =>
    change({ objects: objects.with(index, { ...objects[index]!, ...changes }) });
  const text = (field: "description" | "target" | "client" | "interval" | "cron") => ({
    value: flow[field] ?? "",
    onChange: (value: string) => change({ [field]: value || undefined }),
  });
  const add = (names: string[]) => {
    change({ objects: [...objects, ...names] });
    setOpen(undefined);
  };
  // A URL in the document may be relative, or have variables.
  const source = connections.some((each) => isSameName(each.name, flow.source))
    ? flow.source
    : (location ?? flow.source);
  const projectedObject = objects[projected];
  return (
    <>
      <Form onSubmit={() => setOpen("deploy")}>
        <div class="halves">
          <General
            isNew={isNew}
            name={{ value: flow.name, onChange: (name) => change({ name }) }}
            description={text("description")}
          >
            {stored.cron ? (
              <TextField label="Cron schedule" help="Minute, hour, day, month and weekday, in UTC" {...text("cron")} />
            ) : (
              <TextField
                label="Delta load interval"
                placeholder="1h"
                help="Such as 30s, 5m or 1h30m"
                {...text("interval")}
              />
            )}
          </General>
          <Card title="Source and target">
            <ConnectionSelect
              label="Source connection"
              connections={connections}
              value={flow.source}
              onChange={(name) => change({ source: name })}
            />
            <ConnectionSelect
              label="Target connection"
              connections={connections}
              none="Local database"
              {...text("target")}
            />
            <ClientField {...text("client")} />
            <Checkbox
              label="Track changes in Change_Type and Change_Date"
              value={String(flow.change_tracking) !== "false"}
              onChange={(isOn) => change({ change_tracking: isOn ? undefined : false })}
            />
          </Card>
        </div>
        <Card
          title="Objects"
          actions={
            <button type="button" onClick={() => setOpen("search")}>
              Add objects
            </button>
          }
        >
          <Table
            items={objects}
            empty={<Empty title="No objects yet">Add the tables and CDS views to replicate.</Empty>}
            columns={[
              ["Source object", (each) => <Named about={projectionSummary(each)}>{each.name}</Named>],
              [
                "Target table",
                (each, index) => (
                  <TextField
                    bare
                    label={`Target table of ${each.name}`}
                    placeholder={each.name}
                    value={each.target ?? ""}
                    onChange={(target) => changeObject(index, { target: target || undefined })}
                  />
                ),
              ],
              [
                "Load type",
                (each, index) => (
                  <Select
                    bare
                    label={`Load type of ${each.name}`}
                    options={loadTypes}
                    value={each.load ?? flow.load ?? defaultLoad}
                    onChange={(load) => changeObject(index, { load })}
                  />
                ),
              ],
              [
                "Actions",
                (_, index) => (
                  <>
                    <button type="button" onClick={() => setProjected(index)}>
                      Projection
                    </button>
                    <button
                      type="button"
                      class="danger"
                      onClick={() => change({ objects: objects.toSpliced(index, 1) })}
                    >
                      Remove
                    </button>
                  </>
                ),
                "actions",
              ],
            ]}
          />
        </Card>
        <footer>
          <button class="primary" disabled={objects.length === 0}>
            Review and deploy
          </button>
        </footer>
      </Form>
      {open === "search" && <AddObjects source={source} present={objects.map((each) => each.name)} onAdd={add} />}
      {open === "deploy" && <DeployDialog flow={flow} isNew={isNew} onClose={() => setOpen(undefined)} />}
      {projectedObject && (
        <Projection
          source={source}
          object={projectedObject}
          onApply={(changes) => changeObject(projected, changes)}
          onClose={() => setProjected(-1)}
        />
      )}
    </>
  );
}
