import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, path } from "../../api/client";
import type { SourceObject } from "../../api/types";
import { capitalized, count } from "../../format";
import { useAction } from "../../hooks";
import { Empty, Feedback } from "../../ui/feedback";
import { Form, TextField } from "../../ui/fields";
import { Table } from "../../ui/tables";

const maxShown = 200;

interface Result {
  source: string;
  pattern: string;
  objects: SourceObject[];
}

let remembered: Result | undefined;

interface SearchProps {
  source: string;
  /** An object's first cell. `name` has its schema where the results have several. */
  choice: (name: string, object: SourceObject) => ComponentChildren;
  /** Shows the last result again when the user comes back. */
  remembers?: boolean;
  /** Fields before the pattern. */
  children?: ComponentChildren;
}

export function Search({ source, choice, remembers, children }: SearchProps) {
  const [result, setResult] = useState(remembers ? remembered : undefined);
  const [pattern, setPattern] = useState(result?.pattern ?? "");
  const action = useAction();
  const search = async () => {
    setResult(undefined);
    const { objects } = await api.get<{ objects: SourceObject[] }>(path`/connections/${source}/objects`, { pattern });
    const latest = { source, pattern, objects };
    if (remembers) remembered = latest;
    setResult(latest);
  };
  const found = result?.source === source ? result.objects : undefined;
  const needsSchema = new Set(found?.map((each) => each.schema)).size > 1;
  return (
    <>
      <Form inline onSubmit={() => action.run(search)}>
        {children}
        <div class="grow">
          <TextField
            label="Name or description"
            placeholder="EK*, or purchasing"
            value={pattern}
            onChange={setPattern}
          />
        </div>
        <button class="primary" disabled={action.isBusy}>
          Search
        </button>
      </Form>
      <Feedback of={action} />
      {!found && !action.isBusy && !action.problem && (
        <Empty title={`Search ${source}`}>Type a part of a name or a description. * stands for any text.</Empty>
      )}
      {found && (
        <Table
          items={found.slice(0, maxShown)}
          empty={<Empty title="Nothing matches">Try a shorter text. * stands for any text.</Empty>}
          columns={[
            ["Name", (each) => choice(needsSchema && each.schema ? `${each.schema}.${each.name}` : each.name, each)],
            ["Description", (each) => each.description],
            ["Kind", (each) => capitalized(each.kind)],
          ]}
        />
      )}
      {found && found.length > maxShown && (
        <p class="muted">
          The first {maxShown} of {count(found.length)}. Narrow the search to see the others.
        </p>
      )}
    </>
  );
}
