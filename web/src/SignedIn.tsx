import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, storedToken, storeToken } from "./api/client";
import type { Caller } from "./api/types";
import { CallerContext, useAction } from "./hooks";
import { Feedback } from "./ui/feedback";
import { Form, TextField } from "./ui/fields";
import { Icon } from "./ui/Icon";

const codePrefix = "#sign-in=";

/** Also takes the code out of the address, and so out of the history. */
function takeCode() {
  if (!location.hash.startsWith(codePrefix)) return undefined;
  const code = location.hash.slice(codePrefix.length);
  location.replace("#/");
  return code;
}

/** Shows its children to a caller whom the server knows, and a form to anyone else. */
export function SignedIn({ children }: { children: ComponentChildren }) {
  const [caller, setCaller] = useState<Caller>();
  const [hasTried, setTried] = useState(false);
  const [typed, setTyped] = useState("");
  const action = useAction(() => setTried(true));

  const enter = async (token: string | null) => {
    if (!token) return;
    const known = await api.get<Caller>("/token", {}, token);
    storeToken(token);
    setTyped("");
    setCaller(known);
  };
  useEffect(() => {
    const redeem = (code: string) =>
      action.run(async () => enter((await api.post<{ token: string }>("/sign-in", {}, code)).token));
    const code = takeCode();
    if (code) redeem(code);
    else action.run(() => enter(storedToken()));
    // A link that is pasted into an open tab loads no page.
    addEventListener("hashchange", () => {
      const pasted = takeCode();
      if (pasted) redeem(pasted);
    });
    addEventListener("signout", () => setCaller(undefined));
  }, []);

  useEffect(() => document.querySelector<HTMLElement>(".sign-in input")?.focus(), [caller, hasTried]);

  if (caller) return <CallerContext.Provider value={caller}>{children}</CallerContext.Provider>;
  if (!hasTried) return null;
  return (
    <main class="sign-in">
      <div class="card">
        <h1 class="brand">
          <Icon name="drop" /> Sign in to Spile
        </h1>
        <p class="muted">
          Open the link that <code>spile serve</code> printed, or enter a token from <code>spile token create</code>.
        </p>
        <Form onSubmit={() => action.run(() => enter(typed.trim()))}>
          <TextField label="Token" secret required value={typed} onChange={setTyped} />
          <Feedback of={action} />
          <button class="primary" disabled={action.isBusy}>
            Sign in
          </button>
        </Form>
      </div>
    </main>
  );
}
