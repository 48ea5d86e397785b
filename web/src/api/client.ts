/** Requests to the server that sent this page. */

import { inConsoleWords } from "./wording";

const tokenKey = "spile-token";

type Parameters = Record<string, string | number | boolean | string[] | undefined>;

export class Problem extends Error {
  readonly hint: string;
  /** Whether the same request would succeed with `reload`. */
  readonly asksForReload: boolean;

  constructor(message: string, hint = "", route = "") {
    super(message);
    this.hint = inConsoleWords(hint, route);
    this.asksForReload = hint.startsWith("--reload accepts");
  }
}

export const asProblem = (error: unknown) => (error instanceof Problem ? error : new Problem(String(error)));

export const storedToken = () => sessionStorage.getItem(tokenKey);
export const storeToken = (token: string) => sessionStorage.setItem(tokenKey, token);

export function signOut() {
  sessionStorage.removeItem(tokenKey);
  dispatchEvent(new Event("signout"));
}

/** A template tag that keeps each value within one segment of a path. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw(parts, ...values.map(encodeURIComponent));

function queryOf(parameters: Parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => `${name}=${encodeURIComponent(each)}`),
  );
  return pairs.length > 0 ? "?" + pairs.join("&") : "";
}

/** An integer that a double would round stays the text that the server sent. */
export const parseExactly = <Value>(text: string) =>
  JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  ) as Value;

async function refusal(response: Response, route: string) {
  if (!response.headers.get("Content-Type")?.includes("json"))
    return new Problem(`the server answered ${response.status} ${response.statusText}`);
  const { error, hint } = (await response.json()) as { error: string; hint: string };
  return new Problem(error, hint, route);
}

export async function send(method: string, route: string, parameters: Parameters = {}, token = storedToken()) {
  const hasBody = method === "POST" || method === "PATCH";
  const request = new Request(`api/v1${route}${hasBody ? "" : queryOf(parameters)}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: hasBody ? JSON.stringify(parameters) : null,
  });
  const response = await fetch(request).catch(() => {
    throw new Problem("the server does not answer", "check that `spile serve` is running");
  });
  if (response.status === 401 && token === storedToken()) signOut();
  if (!response.ok) throw await refusal(response, route);
  return response;
}

const method =
  (name: string) =>
  async <Result>(route: string, parameters?: Parameters, token?: string) =>
    parseExactly<Result>(await (await send(name, route, parameters, token)).text());

export const api = { get: method("GET"), post: method("POST"), patch: method("PATCH"), delete: method("DELETE") };

/** A job's result is a success even if some of its objects have failed. */
export function requireAllDone(result: { objects?: { name: string; error?: string; hint?: string }[] }, route: string) {
  const failed = result.objects?.filter((each) => each.error) ?? [];
  if (failed[0])
    throw new Problem(failed.map((each) => `${each.name}: ${each.error}`).join("\n"), failed[0].hint, route);
}

/** For a route that runs jobs. */
export const postJobs = async (route: string, parameters: Parameters) =>
  requireAllDone(await api.post(route, parameters), route);
