import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Job, Status } from "../api/types";
import { inConsoleWords } from "../api/wording";
import { compact, count, duration, moment, now, sum } from "../format";
import { pollSeconds, useIsAdmin, useLoad } from "../hooks";
import { link } from "../router";
import { Chart, type Point } from "../ui/Chart";
import { Empty, Loaded, Warnings } from "../ui/feedback";
import { Checkbox } from "../ui/fields";
import { Badge, Card, Figures, Page } from "../ui/layout";
import { Named, Table } from "../ui/tables";

const minSpanSeconds = 60;
const maxLagSpanSeconds = 900;
const maxJobSpanSeconds = 86400;
const bars = 30;
const lagKey = "spile-lag";

/**
 * The server keeps no history of the lag, so this is what the tab has seen. The jobs cannot stand in: a look at the
 * source that finds nothing leaves no job, so the time between two jobs is not how long a change has waited.
 */
const seenLags = () => JSON.parse(sessionStorage.getItem(lagKey) ?? "[]") as Point[];

const highestLag = (status: Status) => Math.max(0, ...status.subscriptions.map((each) => each.lag_seconds));

async function sampleStatus() {
  const status = await api.get<Status>("/status");
  const recent = seenLags().filter((each) => each.time > now() - maxLagSpanSeconds);
  sessionStorage.setItem(lagKey, JSON.stringify([...recent, { time: now(), value: highestLag(status) }]));
  return { ...status, warnings: status.warnings.map((each) => inConsoleWords(each)) };
}

function LagChart() {
  const lags = seenLags();
  const to = lags.at(-1)?.time ?? now();
  const from = Math.min(lags[0]?.time ?? to, to - minSpanSeconds);
  return <Chart label="Lag" points={lags} from={from} to={to} format={duration} />;
}

function ThroughputChart({ jobs }: { jobs: Job[] }) {
  const ended = jobs.flatMap((job) => (job.finished_at ? [{ time: job.finished_at, rows: job.applied }] : []));
  const times = ended.map((each) => each.time);
  const latest = Math.max(now(), ...times);
  const span = Math.min(Math.max(latest - Math.min(...times), minSpanSeconds), maxJobSpanSeconds);
  // Whole steps keep the bars from changing at each refresh.
  const step = Math.ceil(span / bars);
  const from = (Math.floor(latest / step) - bars) * step;
  const points = Array.from({ length: bars + 1 }, (_, index) => {
    const inBar = ended.filter((each) => Math.floor((each.time - from) / step) === index);
    return { time: from + index * step, value: sum(inBar.map((each) => each.rows)) / step };
  });
  return (
    <Chart
      label="Throughput"
      points={points}
      from={from}
      to={from + (bars + 1) * step}
      barSeconds={step}
      format={compact}
    />
  );
}

function Beginning() {
  return (
    <Empty title="Nothing is replicated yet">
      {useIsAdmin() && (
        <>
          <a href={link("connections")}>Add a connection</a>, then <a href={link("flows")}>build a flow</a> or{" "}
          <a href={link("services")}>define a service</a>.
        </>
      )}
    </Empty>
  );
}

export function Overview() {
  const status = useLoad(sampleStatus, [], pollSeconds);
  const jobs = useLoad(() => api.get<{ jobs: Job[] }>("/jobs", { limit: 500 }), [], 2 * pollSeconds);
  // One load would dwarf all deltas.
  const [hasLoads, setLoads] = useState(false);
  const content = (all: Status) => (
    <>
      <Warnings texts={all.warnings} />
      <Figures
        figures={{
          Subscriptions: count(all.subscriptions.length),
          "Rows replicated": count(sum(all.subscriptions.map((each) => each.rows))),
          "Highest lag": duration(highestLag(all)),
          "Changes waiting": count(sum(all.subscriptions.map((each) => each.backlog))),
          Failed: count(all.subscriptions.filter((each) => each.state === "failed").length),
        }}
      />
      <div class="halves">
        <Card title="Lag" about="The highest of all subscriptions, while this page is open">
          <LagChart />
        </Card>
        <Card
          title="Throughput"
          about="Rows applied per second, by the last jobs"
          actions={<Checkbox label="Initial loads" value={hasLoads} onChange={setLoads} />}
        >
          <Loaded from={jobs}>
            {(data) => <ThroughputChart jobs={data.jobs.filter((job) => hasLoads || job.phase !== "initial")} />}
          </Loaded>
        </Card>
      </div>
      <Card title="Subscriptions">
        <Table
          items={all.subscriptions}
          columns={[
            ["Name", (each) => <Named error={each.last_error}>{each.name}</Named>],
            ["Object", (each) => each.object],
            ["State", (each) => <Badge state={each.state} />],
            ["Rows", (each) => count(each.rows), "number"],
            ["Waiting", (each) => count(each.backlog), "number"],
            ["Lag", (each) => duration(each.lag_seconds), "number"],
            ["Last job", (each) => moment(each.last_job?.finished_at), "number"],
          ]}
        />
      </Card>
    </>
  );
  return (
    <Page title="Overview" about="How current the copies are, and how much is flowing.">
      <Loaded from={status}>
        {(all) =>
          all.subscriptions.length > 0 ? (
            content(all)
          ) : (
            <>
              <Warnings texts={all.warnings} />
              <Beginning />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
