import { useState } from "preact/hooks";
import type { Description } from "../../api/types";
import { entries } from "../../format";
import { KeyAndParameters } from "../../ui/definition";
import { Loaded } from "../../ui/feedback";
import { Checkbox, Form, TextField } from "../../ui/fields";
import { Dialog } from "../../ui/layout";
import { Table } from "../../ui/tables";
import { AsConnection } from "../objects/AsConnection";
import { ColumnName, useDescription } from "../objects/columns";
import { spelledOut, type FlowObject, type Mapping } from "./document";

interface Line {
  isIncluded: boolean;
  /** Has `from` unless the column is computed. */
  mapping: Mapping;
}

/** The target's columns in order, and then those of the source that are left out. */
function linesOf(object: FlowObject, description: Description): Line[] {
  const names = description.columns.map((each) => each.name);
  const exact = (typed: string) => names.find((name) => name.toUpperCase() === typed.toUpperCase()) ?? typed;
  const listed = (object.columns ?? ["*"]).map(spelledOut).map((each) => {
    const isComputed = each.value !== undefined || each.expression !== undefined;
    return isComputed ? each : { ...each, from: exact(each.from ?? each.name) };
  });
  const excluded = [object.exclude ?? []].flat().map(exact);
  const others = names.filter((name) => !listed.some((each) => each.from === name));
  const starred = listed.some((each) => each.name === "*") ? others.filter((name) => !excluded.includes(name)) : [];
  const plain = (name: string, isIncluded: boolean): Line => ({ isIncluded, mapping: { name, from: name } });
  const unlisted = others.filter((name) => !starred.includes(name));
  return [
    ...unlisted.filter((name) => description.key.includes(name)).map((name) => plain(name, true)),
    ...listed.flatMap((mapping) =>
      mapping.name === "*" ? starred.map((name) => plain(name, true)) : [{ isIncluded: true, mapping }],
    ),
    ...unlisted.filter((name) => !description.key.includes(name)).map((name) => plain(name, false)),
  ];
}

const columnsOf = (lines: Line[]) =>
  lines
    .filter((each) => each.isIncluded)
    .map(({ mapping }) => (mapping.from === mapping.name ? { ...mapping, from: undefined } : mapping));

const linesOfParameters = (parameters: FlowObject["parameters"] = {}) =>
  Object.entries(parameters)
    .map((pair) => pair.join("="))
    .join("\n");

function parametersOf(text: string) {
  const pairs = entries(text, "\n").map((line) => {
    const [name = "", ...value] = line.split("=");
    return [name.trim(), value.join("=").trim()] as const;
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

interface ProjectionProps {
  object: FlowObject;
  onApply: (changes: Partial<FlowObject>) => void;
  onClose: () => void;
}

function ProjectionForm({ object, description, onApply, onClose }: ProjectionProps & { description: Description }) {
  const [where, setWhere] = useState(object.where ?? "");
  const [key, setKey] = useState([object.key ?? []].flat().join(", "));
  const [parameters, setParameters] = useState(linesOfParameters(object.parameters));
  const [edited, setEdited] = useState<Line[]>();
  const lines = edited ?? linesOf(object, description);
  const map = (index: number, changes: Partial<Mapping>) =>
    setEdited(lines.with(index, { ...lines[index]!, mapping: { ...lines[index]!.mapping, ...changes } }));
  const apply = () => {
    onApply({
      where: where.trim() || undefined,
      key: key.trim() ? entries(key, ",") : undefined,
      parameters: parametersOf(parameters),
      ...(edited && { columns: columnsOf(edited), exclude: undefined }),
    });
    onClose();
  };
  const label = ({ mapping }: Line, index: number) => mapping.from ?? `column ${index + 1}`;
  const origin = (line: Line, index: number) => {
    const { from, value, expression } = line.mapping;
    if (from) return <ColumnName name={from} of={description} />;
    if (value !== undefined) return <code>'{value}'</code>;
    return (
      <TextField
        bare
        label={`Expression of ${label(line, index)}`}
        placeholder="year(ERDAT)"
        required={line.isIncluded}
        value={expression ?? ""}
        onChange={(text) => map(index, { expression: text })}
      />
    );
  };
  return (
    <Form onSubmit={apply}>
      <TextField label="Filter" lines={2} placeholder="WERKS in ('1000', '2000')" value={where} onChange={setWhere} />
      <Table
        items={lines}
        columns={[
          [
            "",
            (line, index) => (
              <Checkbox
                bare
                label={`Include ${label(line, index)}`}
                disabled={description.key.includes(line.mapping.from ?? "")}
                value={line.isIncluded}
                onChange={(isIncluded) => setEdited(lines.with(index, { ...line, isIncluded }))}
              />
            ),
            "tight",
          ],
          ["Source column", origin],
          [
            "Target column",
            (line, index) => (
              <TextField
                bare
                label={`Target name of ${label(line, index)}`}
                required
                disabled={!line.isIncluded}
                value={line.mapping.name}
                onChange={(name) => map(index, { name })}
              />
            ),
          ],
          [
            "Target type",
            (line, index) => (
              <TextField
                bare
                label={`Target type of ${label(line, index)}`}
                disabled={!line.isIncluded}
                placeholder={description.columns.find((each) => each.name === line.mapping.from)?.type}
                value={line.mapping.type ?? ""}
                onChange={(type) => map(index, { type: type || undefined })}
              />
            ),
          ],
        ]}
      />
      <small class="muted">
        A target type is text, text(N), smallint, integer, bigint, decimal(P,S), double, boolean, date, time or
        timestamp.
      </small>
      <KeyAndParameters
        keyColumns={{ value: key, onChange: setKey }}
        parameters={{ value: parameters, onChange: setParameters }}
      />
      <footer>
        <button
          type="button"
          onClick={() => setEdited([...lines, { isIncluded: true, mapping: { name: "", expression: "" } }])}
        >
          Add computed column
        </button>
        <span class="grow" />
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button class="primary">Apply</button>
      </footer>
    </Form>
  );
}

function DescribedForm({ source, ...props }: ProjectionProps & { source: string }) {
  return (
    <Loaded from={useDescription(source, props.object.name)}>
      {(description) => <ProjectionForm description={description} {...props} />}
    </Loaded>
  );
}

export function Projection({ source, ...props }: ProjectionProps & { source: string }) {
  return (
    <Dialog wide title={`Projection of ${props.object.name}`} onClose={props.onClose}>
      <AsConnection source={source}>{(name) => <DescribedForm source={name} {...props} />}</AsConnection>
    </Dialog>
  );
}
