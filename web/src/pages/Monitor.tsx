import { useState } from "preact/hooks";
import { api, path } from "../api/client";
import type { Job } from "../api/types";
import { count, duration, moment, now, words } from "../format";
import { pollSeconds, useAction, useIsAdmin, useLoad, type Action } from "../hooks";
import { Empty, Feedback, Loaded } from "../ui/feedback";
import { Checkbox } from "../ui/fields";
import { Badge, Card, Page } from "../ui/layout";
import { LoadProgress } from "../ui/LoadProgress";
import { Named, Table, type Column } from "../ui/tables";
import { Verification } from "./Verification";

const jobColumns: Column<Job>[] = [
  ["Subscription", (job) => <Named error={job.message}>{job.subscription}</Named>],
  ["Phase", (job) => words(job.phase)],
  ["Status", (job) => <Badge state={job.status} />],
  ["Started", (job) => moment(job.started_at), "number"],
  ["Run time", (job) => duration(Math.max(0, (job.finished_at ?? now()) - (job.started_at || now()))), "number"],
];

export const useJobs = (limit: number) =>
  useLoad(async () => (await api.get<{ jobs: Job[] }>("/jobs", { limit })).jobs, [limit], pollSeconds);

export function RunningJobs({ jobs, action }: { jobs: Job[]; action: Action }) {
  const cancel = async (job: Job) => {
    await api.post(path`/jobs/${job.connection_id}/cancel`);
    return `Cancelled the job of ${job.subscription}. Nothing is lost.`;
  };
  const columns: Column<Job>[] = [
    ...jobColumns,
    ["Progress", (job) => job.partitions.length > 0 && <LoadProgress partitions={job.partitions} />],
  ];
  if (useIsAdmin())
    columns.push([
      "Actions",
      (job) => <button onClick={() => action.run(() => cancel(job))}>Cancel job</button>,
      "actions",
    ]);
  return (
    <Card title="Running jobs">
      <Feedback of={action} />
      <Table items={jobs} columns={columns} empty={<Empty title="No job is running" />} />
    </Card>
  );
}

export function Monitor() {
  const jobs = useJobs(200);
  const action = useAction(jobs.reload);
  const isAdmin = useIsAdmin();
  const [onlyErrors, setOnlyErrors] = useState(false);
  return (
    <Page title="Monitor" about="The jobs of all flows, services and subscriptions.">
      <Loaded from={jobs}>
        {(all) => (
          <>
            <RunningJobs jobs={all.filter((job) => !job.finished_at)} action={action} />
            {isAdmin && <Verification />}
            <Card
              title="Last jobs"
              actions={<Checkbox label="Only errors" value={onlyErrors} onChange={setOnlyErrors} />}
            >
              <Table
                items={all.filter((job) => job.finished_at && (!onlyErrors || job.message))}
                empty={<Empty title={onlyErrors ? "None of the last jobs has failed" : "No job has run yet"} />}
                columns={[
                  ...jobColumns,
                  ["Read", (job) => count(job.read), "number"],
                  ["Applied", (job) => count(job.applied), "number"],
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
