import { useState } from "preact/hooks";
import { path } from "../../api/client";
import { useDraft } from "../../hooks";
import { link, navigate } from "../../router";
import { ClientField } from "../../ui/definition";
import { Loaded } from "../../ui/feedback";
import { ConnectionSelect, Form, TextField } from "../../ui/fields";
import { Page, Tabs } from "../../ui/layout";
import { PagedRows, Table } from "../../ui/tables";
import { WithConnections } from "../../ui/WithConnections";
import { describingColumns, useDescription } from "./columns";
import { Lineage } from "./Lineage";
import { Search } from "./Search";

function ObjectRows({ source, object }: { source: string; object: string }) {
  const [typed, change] = useDraft({ where: "", client: "" });
  const [{ where, client, round }, setAsked] = useState({ ...typed, round: 0 });
  const parameters = { object, where, client: client || undefined };
  return (
    <>
      <Form inline onSubmit={() => setAsked({ ...typed, round: round + 1 })}>
        <div class="grow">
          <TextField
            label="WHERE clause"
            placeholder="WERKS = '1000'"
            value={typed.where}
            onChange={(text) => change({ where: text })}
          />
        </div>
        <ClientField value={typed.client} onChange={(text) => change({ client: text })} />
        <button>Show</button>
      </Form>
      <PagedRows key={round} route={path`/connections/${source}/rows`} parameters={parameters} empty="No rows" />
    </>
  );
}

function ObjectPage({ source, kind, object, tab }: { source: string; kind: string; object: string; tab: string }) {
  const description = useDescription(source, object);
  return (
    <Page
      title={object}
      about={description.data?.description}
      parent={["Tables and views", link("objects", source)]}
      actions={
        <a class="button" href={link("services", "+", source, object)}>
          Add service
        </a>
      }
    >
      <Tabs
        base={["objects", source, kind, object]}
        current={tab}
        tabs={{ columns: "Columns", rows: "Rows", ...(kind === "view" && { lineage: "Lineage" }) }}
      />
      {tab === "columns" && (
        <Loaded from={description}>{(data) => <Table items={data.columns} columns={describingColumns(data)} />}</Loaded>
      )}
      {tab === "rows" && <ObjectRows source={source} object={object} />}
      {tab === "lineage" && <Lineage source={source} view={object} />}
    </Page>
  );
}

export function Objects({ at: [source, kind, object, tab = "columns"] }: { at: string[] }) {
  if (source && kind && object) return <ObjectPage key={object} {...{ source, kind, object, tab }} />;
  return (
    <Page title="Tables and views" about="What a source has: its columns, its rows, and the tables behind a CDS view.">
      <WithConnections>
        {(connections, first) => (
          <Search
            remembers
            source={source ?? first}
            choice={(name, each) => (
              <a
                class="name"
                href={link("objects", source ?? first, each.kind === "CDS view" ? "view" : "table", name)}
              >
                {name}
              </a>
            )}
          >
            <ConnectionSelect
              label="Connection"
              connections={connections}
              value={source ?? first}
              onChange={(name) => navigate("objects", name)}
            />
          </Search>
        )}
      </WithConnections>
    </Page>
  );
}
