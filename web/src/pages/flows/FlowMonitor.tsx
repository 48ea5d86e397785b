import { useState } from "preact/hooks";
import { api, path, postJobs } from "../../api/client";
import type { FlowObjectStatus, FlowStatus, FlowSummary } from "../../api/types";
import { count, duration, moment, nothing, sum, words } from "../../format";
import { pollSeconds, useAction, useIsAdmin, useLoad } from "../../hooks";
import { link, navigate } from "../../router";
import { ConfirmButton, Empty, Failure, Feedback, Loaded } from "../../ui/feedback";
import { Badge, Card, Figures, Page } from "../../ui/layout";
import { LoadProgress } from "../../ui/LoadProgress";
import { Named, Table, type Column } from "../../ui/tables";
import { RunningJobs, useJobs } from "../Monitor";
import { Verification } from "../Verification";

export const schedule = (flow: FlowSummary) =>
  flow.cron ?? (flow.interval_seconds ? `Every ${duration(flow.interval_seconds)}` : nothing);

function ObjectDetails({ object }: { object: FlowObjectStatus }) {
  const { name, initial } = object;
  return (
    <>
      {object.last_error && <Failure message={`${name}: ${object.last_error}`} />}
      <div class="thirds">
        <Card
          title="Initial load"
          about={initial ? `${name}: ${duration(initial.seconds)}, ended ${moment(initial.finished_at)}` : name}
        >
          <Table
            items={object.partitions}
            empty={<Empty title="No partitions" />}
            columns={[
              ["Partition", (_, index) => index + 1],
              ["State", (each) => <Badge state={each.state} />],
              ["Rows", (each) => count(each.rows), "number"],
              ["Run time", (each) => duration(each.seconds ?? 0), "number"],
            ]}
          />
        </Card>
        <Card title="Delta log" about={`${name}: the last jobs`}>
          <Table
            items={object.log}
            empty={<Empty title="No job has run yet" />}
            columns={[
              ["Started", (each) => moment(each.started_at), "tight"],
              [
                "Phase",
                (each) => (
                  <>
                    {words(each.phase)}
                    {each.message && <small class="error">{each.message}</small>}
                  </>
                ),
              ],
              ["Status", (each) => <Badge state={each.status} />],
              ["Read", (each) => count(each.read), "number"],
              ["Applied", (each) => count(each.applied), "number"],
              ["Run time", (each) => duration(each.seconds), "number"],
            ]}
          />
        </Card>
      </div>
    </>
  );
}

export function FlowMonitor({ name }: { name: string }) {
  const route = path`/flows/${name}`;
  const isAdmin = useIsAdmin();
  const status = useLoad(() => api.get<FlowStatus>(route), [route], pollSeconds);
  const jobs = useJobs(0);
  const reload = () => [status, jobs].forEach((each) => each.reload());
  // A run lasts as long as its load, which must not keep the user from pausing.
  const [running, control, cancelling] = [useAction(reload), useAction(reload), useAction(reload)];
  const [chosen, setChosen] = useState<string>();

  const command = (verb: string, objects?: string[]) => () =>
    (verb === "run" || verb === "restart" ? running : control).run(() => postJobs(`${route}/${verb}`, { objects }));
  const drop = async () => {
    await api.delete(route);
    navigate("flows");
  };
  const isStarted = (flow: FlowStatus) => !["deployed", "stopped"].includes(flow.state);
  const pauseButton = (state: string, objects?: string[]) => (
    <button onClick={command(state === "paused" ? "resume" : "pause", objects)}>
      {state === "paused" ? "Resume" : "Pause"}
    </button>
  );

  const actions = (flow: FlowStatus) => (
    <>
      <button class="primary" disabled={running.isBusy} onClick={command("run")}>
        Run
      </button>
      {isStarted(flow) && pauseButton(flow.state)}
      <a class="button" href={link("flows", name, "edit")}>
        Edit
      </a>
      <ConfirmButton label="Stop" question={`Stop ${name}?`} disabled={!isStarted(flow)} onConfirm={command("stop")}>
        Its triggers and logs leave the source, and the next run starts over. The target tables stay.
      </ConfirmButton>
      <ConfirmButton label="Delete" question={`Delete ${name}?`} onConfirm={() => control.run(drop)}>
        The flow goes, with its triggers and logs. The target tables stay.
      </ConfirmButton>
    </>
  );
  const objectActions: Column<FlowObjectStatus> = [
    "Actions",
    (each) => (
      <>
        {each.state !== "completed" && pauseButton(each.state, [each.name])}
        <ConfirmButton
          label="Restart"
          question={`Restart ${each.name}?`}
          disabled={running.isBusy}
          onConfirm={command("restart", [each.name])}
        >
          It starts over, and all of its rows are read from the source again.
        </ConfirmButton>
      </>
    ),
    "actions",
  ];

  const content = (flow: FlowStatus) => {
    const shown = flow.objects.find((each) => each.name === chosen) ?? flow.objects[0];
    const own = jobs.data?.filter((job) => flow.objects.some((each) => each.subscription === job.subscription)) ?? [];
    return (
      <>
        {flow.state === "deployed" && !running.isBusy && (
          <div class="notice good">Deployed. Run it to load the objects; from then on it follows its schedule.</div>
        )}
        <Figures
          figures={{
            Objects: count(flow.object_count),
            Rows: count(flow.rows),
            "Changes applied": count(sum(flow.objects.map((each) => each.delta.applied))),
            Schedule: schedule(flow),
            "Next run": moment(flow.next_run_at),
          }}
        />
        <Card title="Objects">
          <Table
            items={flow.objects}
            keyOf={(each) => each.name}
            columns={[
              [
                "Object",
                (each) => (
                  <Named about={words(each.load)} error={each === shown ? null : each.last_error}>
                    <button class="link" aria-pressed={each === shown} onClick={() => setChosen(each.name)}>
                      {each.name}
                    </button>
                  </Named>
                ),
              ],
              ["State", (each) => <Badge state={each.state} />],
              [
                "Initial load",
                (each) => (each.partitions.length > 0 ? <LoadProgress partitions={each.partitions} /> : nothing),
              ],
              ["Rows", (each) => count(each.rows), "number"],
              ["Changes", (each) => count(each.delta.applied), "number"],
              ["Current at", (each) => moment(each.current_at), "number"],
              ...(isAdmin && isStarted(flow) ? [objectActions] : []),
            ]}
          />
        </Card>
        {shown && <ObjectDetails object={shown} />}
        <RunningJobs jobs={own} action={cancelling} />
        {isAdmin && isStarted(flow) && <Verification names={flow.objects.flatMap((each) => each.subscription ?? [])} />}
      </>
    );
  };
  const flow = status.data;
  return (
    <Page
      title={name}
      state={flow?.state}
      about={flow && `${flow.source} → ${flow.target}`}
      parent={["Flows", link("flows")]}
      actions={isAdmin && flow && actions(flow)}
    >
      <Feedback of={running} />
      <Feedback of={control} />
      <Loaded from={status}>{content}</Loaded>
    </Page>
  );
}
