import { api, asProblem, postJobs, Problem } from "../../api/client";
import type { Deployment, FlowSummary } from "../../api/types";
import { inConsoleWords } from "../../api/wording";
import { isSameName } from "../../format";
import { useAction, useLoad } from "../../hooks";
import { navigate } from "../../router";
import { Feedback, Loaded, Warnings } from "../../ui/feedback";
import { Badge, Dialog } from "../../ui/layout";
import { Named, Table } from "../../ui/tables";
import { textOf, withObjectNames, type FlowDocument } from "./document";

const route = "/flows";

/** The flow of that name, as the server spells it. */
async function existingFlow(name: string) {
  const { flows } = await api.get<{ flows: FlowSummary[] }>(route);
  return flows.find((each) => isSameName(each.name, name))?.name;
}

/** Shows what a dry run finds, and then deploys. */
export function DeployDialog({ flow, isNew, onClose }: { flow: FlowDocument; isNew?: boolean; onClose: () => void }) {
  const text = textOf(flow);
  // The message of several mistakes has the hint of each.
  const reword = (error: unknown) => {
    const { message, hint } = asProblem(error);
    throw new Problem(inConsoleWords(withObjectNames(message, flow), route), hint);
  };
  const plan = useLoad(
    async () => ({
      ...(await api.post<Deployment>(route, { text, dry_run: true }).catch(reword)),
      replaced: isNew ? await existingFlow(flow.name) : undefined,
    }),
    [text],
  );
  const reload = plan.data?.changes.some((each) => each.action === "reload");
  const replaced = plan.data?.replaced;
  const action = useAction();
  const deploy = async () => {
    await postJobs(route, { text, reload }).catch(reword);
    navigate("flows", flow.name);
  };
  const actions = (
    <>
      <button onClick={onClose}>Back</button>
      <button
        class={reload || replaced ? "primary danger" : "primary"}
        disabled={!plan.data || action.isBusy}
        onClick={() => action.run(deploy)}
      >
        {replaced ? `Replace ${replaced}` : reload ? "Deploy and reload" : "Deploy"}
      </button>
    </>
  );
  return (
    <Dialog wide title={`Deploy ${flow.name}`} onClose={onClose} actions={actions}>
      <Loaded from={plan}>
        {({ differences, changes }) => (
          <>
            <Warnings
              texts={[
                ...(replaced
                  ? [`there is a flow ${replaced} already; to keep it, go back and choose another name`]
                  : []),
                ...differences,
                ...(reload
                  ? ["the objects marked Reload lose the rows in their target tables, and are loaded again"]
                  : []),
              ]}
            />
            <Table
              items={changes}
              columns={[
                ["Object", (each) => <Named about={each.differences.join("; ")}>{each.name}</Named>],
                ["Action", (each) => <Badge state={each.action} />],
                [
                  "Target columns",
                  (each) => (
                    <div class="chips">
                      {each.columns.map(({ name, type }) => (
                        <code key={name} title={type}>
                          {name}
                        </code>
                      ))}
                    </div>
                  ),
                ],
              ]}
            />
          </>
        )}
      </Loaded>
      <Feedback of={action} />
    </Dialog>
  );
}
