import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Row, RowPage, Value } from "../api/types";
import { useLoad } from "../hooks";
import { Empty, Loaded } from "./feedback";

const pageRows = 50;

/** A heading, a cell and the cell's class. */
export type Column<Item> = [
  string,
  (item: Item, index: number) => ComponentChildren,
  ("number" | "actions" | "tight" | "code")?,
];

interface TableProps<Item> {
  items: Item[];
  columns: Column<Item>[];
  empty?: ComponentChildren;
  /** Keeps a row's open dialog with its item when the order changes. */
  keyOf?: (item: Item) => string;
}

export function Table<Item>({ items, columns, empty, keyOf }: TableProps<Item>) {
  if (items.length === 0 && empty) return <>{empty}</>;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , kind], index) => (
              <th key={index} scope="col" class={kind}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, row) => (
            <tr key={keyOf?.(item) ?? row}>
              {columns.map(([, cell, kind], index) => (
                <td key={index} class={kind}>
                  {cell(item, row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A cell's main text, with a lesser one or an error below it. */
export const Named = ({
  children,
  about,
  error,
}: {
  children: ComponentChildren;
  about?: string;
  error?: string | null;
}) => (
  <>
    <div class="name">{children}</div>
    {about && <small class="muted">{about}</small>}
    {error && <small class="error">{error}</small>}
  </>
);

const shown = (value?: Value) => (value === null ? <span class="null">NULL</span> : String(value));

export const ValueTable = ({ names, rows }: { names: string[]; rows: Value[][] }) => (
  <Table
    items={rows}
    columns={names.map((name, index): Column<Value[]> => [name, (row) => shown(row[index]), "code"])}
  />
);

export const RowTable = ({ rows }: { rows: Row[] }) => (
  <ValueTable names={Object.keys(rows[0] ?? {})} rows={rows.map((row) => Object.values(row))} />
);

/** Pages through a route that takes a limit and an offset. */
export function PagedRows({
  route,
  parameters,
  empty,
}: {
  route: string;
  parameters?: Record<string, string | string[] | undefined>;
  empty: string;
}) {
  const [wanted, setWanted] = useState(0);
  const page = useLoad(
    async () => ({
      ...(await api.get<RowPage>(route, { ...parameters, limit: pageRows, offset: wanted })),
      offset: wanted,
    }),
    [route, parameters],
  );
  // As a reload, it leaves the buttons in place, and the focus on them.
  const turnTo = (offset: number) => {
    setWanted(offset);
    page.reload();
  };
  return (
    <Loaded from={page}>
      {({ rows, offset, next_offset }) =>
        rows.length === 0 && offset === 0 ? (
          <Empty title={empty} />
        ) : (
          <>
            <RowTable rows={rows} />
            <div class="row">
              <span class="muted grow">
                Rows {offset + 1} to {offset + rows.length}
              </span>
              <button type="button" disabled={offset === 0} onClick={() => turnTo(offset - pageRows)}>
                Previous
              </button>
              <button type="button" disabled={next_offset === null} onClick={() => turnTo(offset + pageRows)}>
                Next
              </button>
            </div>
          </>
        )
      }
    </Loaded>
  );
}
