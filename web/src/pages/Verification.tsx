import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Verdict } from "../api/types";
import { count } from "../format";
import { useAction } from "../hooks";
import { ConfirmButton, Empty, Feedback } from "../ui/feedback";
import { Badge, Card } from "../ui/layout";
import { Named, Table } from "../ui/tables";

const maxSamples = 3;

function outcome({ error, repaired, missing, extra, different }: Verdict) {
  if (error) return "failed";
  if (repaired) return "repaired";
  return missing + extra + different > 0 ? "differs" : "equal";
}

const samplesOf = (verdict: Verdict) =>
  verdict.samples
    .slice(0, maxSamples)
    .map(({ key, problem }) => `${key}: ${problem}`)
    .join("; ");

/** Without `names`, of all subscriptions that have a target table. */
export function Verification({ names }: { names?: string[] }) {
  const [verdicts, setVerdicts] = useState<Verdict[]>();
  const action = useAction();
  const verify = (chosen: string[] | undefined, repair: boolean) => () =>
    action.run(async () => {
      setVerdicts(undefined);
      setVerdicts((await api.post<{ subscriptions: Verdict[] }>("/verify", { names: chosen, repair })).subscriptions);
    });
  const differing = verdicts?.filter((each) => outcome(each) === "differs").map((each) => each.name) ?? [];
  const actions = (
    <>
      {differing.length > 0 && (
        <ConfirmButton label="Repair" question="Repair the differences?" onConfirm={verify(differing, true)}>
          The target tables of {differing.join(", ")} are made equal to their sources. What others wrote there is lost.
        </ConfirmButton>
      )}
      <button disabled={action.isBusy || names?.length === 0} onClick={verify(names, false)}>
        Verify
      </button>
    </>
  );
  return (
    <Card title="Verification" about="Reads all rows of source and target, and compares them" actions={actions}>
      <Feedback of={action} />
      {verdicts && (
        <Table
          items={verdicts}
          empty={<Empty title="No target table has been loaded yet" />}
          columns={[
            [
              "Subscription",
              (each) => (
                <Named about={samplesOf(each)} error={each.error}>
                  {each.name}
                </Named>
              ),
            ],
            ["Result", (each) => <Badge state={outcome(each)} />],
            ["Rows", (each) => count(each.rows), "number"],
            ["Missing", (each) => count(each.missing), "number"],
            ["Extra", (each) => count(each.extra), "number"],
            ["Different", (each) => count(each.different), "number"],
            ["Still to come", (each) => count(each.pending), "number"],
          ]}
        />
      )}
    </Card>
  );
}
