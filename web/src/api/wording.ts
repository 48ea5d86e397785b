/** The server's hints name options, commands and the fields of a flow's file. These name the console's controls. */

type Rule = [pattern: RegExp, replacement: string];

const everywhere: Rule[] = [
  [/choose one with (--client|`client:`), such as \1 /g, "fill in “SAP client”, such as "],
  [/`spile replicate` needs --client/g, "a flow or a service needs its “SAP client”"],
  [/`spile replicate` needs --key/g, "a flow or a service needs “Key columns”"],
  [/write `spile connection add NAME URL`/g, "choose another name"],
  [/, or store one with `spile connection add`/g, ""],
  [/`spile objects( SOURCE)?( PATTERN)?`/g, "the page “Tables and views”"],
  [/`spile describe`/g, "the page “Tables and views”"],
  [/`spile capture list( SOURCE)?`/g, "the page “CDC resources”"],
  [/run `spile capture remove`/g, "delete its log under “CDC resources”"],
  [/`spile (service|flow) list`/g, "the list of $1s"],
  [/`spile service refresh`/g, "“Refresh metadata”"],
  [/`spile service reset`/g, "“Delete log table”"],
];

const ofConnections: Rule[] = [
  [/remove it first with `spile drop`/g, "first delete its flow or service, or remove it with `spile drop`"],
  [/give it with --parameter .*/g, "a view that needs parameters has no preview; a flow or a service takes them"],
];

const ofServices: Rule[] = [
  [/--reload accepts that/g, "“Save and start over” accepts that"],
  [/replace them with --reload, empty the table with TRUNCATE,/g, "empty it with TRUNCATE,"],
  [/--reload loads/g, "after “Delete log table”, a run loads"],
  [/out with --columns/g, "out by unticking it"],
  [/with --(key|table|to|parameter|where|client)\b/g, "in --$1"],
  [/--key\b/g, "“Key columns”"],
  [/--parameter\b/g, "“View parameters”:"],
  [/--table\b/g, "“Target table”"],
  [/--to\b/g, "“Destination”"],
  [/--where\b/g, "“WHERE clause”"],
  [/--client\b/g, "“SAP client”"],
];

const ofFlows: Rule[] = [
  [/`spile flow deploy FILE --reload`/g, "“Edit” and then “Deploy and reload”"],
  [/`spile flow restart`/g, "“Restart”"],
  [/`spile flow resume [^`]*`/g, "“Resume”"],
  [/`spile flow run[^`]*`/g, "“Run”"],
  [/write `change_tracking: false`/g, "untick “Track changes”"],
  [/with `columns:`/g, "under “Projection”"],
  [/with `(key|parameters):`/g, "under “Projection”, in `$1:`"],
  [/with `target:`/g, "in `target:`"],
  [/`key:`/g, "“Key columns”"],
  [/`parameters:`/g, "“View parameters”:"],
  [/`target:`/g, "“Target table”"],
  [/`where:`/g, "“Filter”"],
  [/`client:`/g, "“SAP client”"],
  [/`load: initial_only`/g, "the load type “Initial only”"],
];

const byRoute: Record<string, Rule[]> = { connections: ofConnections, services: ofServices, flows: ofFlows };

/** `route` is the one that gave the text. What the console has no control for keeps the server's words. */
export function inConsoleWords(text: string, route = "") {
  // The SQL page has none of the fields.
  if (route === "/sql") return text;
  const rules = [...everywhere, ...(byRoute[route.split("/")[1] ?? ""] ?? [])];
  return rules.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
}
