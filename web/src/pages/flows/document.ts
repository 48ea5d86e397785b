/** A flow's file. The builder changes the fields that it shows, and passes the others on as they are. */

export interface Mapping {
  name: string;
  from?: string;
  type?: string;
  value?: string;
  expression?: string;
}

export interface FlowObject {
  name: string;
  target?: string;
  load?: string;
  where?: string;
  columns?: (string | Mapping)[];
  exclude?: string | string[];
  key?: string | string[];
  parameters?: Record<string, string>;
}

export interface FlowDocument {
  name: string;
  description?: string;
  source: string;
  target?: string;
  client?: string;
  interval?: string;
  cron?: string;
  load?: string;
  change_tracking?: boolean | string;
  objects: (string | FlowObject)[];
}

export const defaultLoad = "initial_and_delta";
export const loadTypes = [
  [defaultLoad, "Initial and delta"],
  ["initial_only", "Initial only"],
  ["delta_only", "Delta only"],
];

/** A name alone is short for an entry with just that name. */
export const spelledOut = <Entry extends { name: string }>(entry: string | Entry) =>
  (typeof entry === "string" ? { name: entry } : entry) as Entry;

/** Has the settings on its first line, and then each object on one. */
export const textOf = ({ objects, ...settings }: FlowDocument) =>
  `${JSON.stringify(settings).slice(0, -1)},"objects":[\n${objects.map((each) => JSON.stringify(each)).join(",\n")}]}`;

/** The server places a mistake on a line of that text, which the user has not seen. */
export const withObjectNames = (message: string, { objects }: FlowDocument) =>
  message.replace(/^flow:(\d+): /gm, (_, line: string) => {
    const object = objects[Number(line) - 2];
    return object ? `${spelledOut(object).name}: ` : "";
  });
