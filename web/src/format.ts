export const nothing = "–";

export const now = () => Date.now() / 1000;
export const sum = (values: number[]) => values.reduce((total, each) => total + each, 0);
export const count = (value: number | null) => value?.toLocaleString("en") ?? nothing;
export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const compact = (value: number) =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

export function duration(seconds: number) {
  const [size, unit] =
    seconds >= 172800 ? [86400, "d"] : seconds >= 3600 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return `${(seconds / size).toLocaleString("en", { maximumFractionDigits: seconds < 1 ? 2 : 1 })} ${unit}`;
}

export const clock = (time: number) => new Date(time * 1000).toLocaleTimeString("en-GB");

/** In the browser's time zone; today's date is left out. */
export function moment(time: number | null | undefined) {
  if (!time) return nothing;
  const date = new Date(time * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock(time) : date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
}

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name: string) => capitalized(name.replaceAll("_", " "));

/** The entries of a typed list. */
export const entries = (text: string, separator: string) =>
  text
    .split(separator)
    .map((each) => each.trim())
    .filter(Boolean);

export const isSameName = (left: string, right: string) => left.toLowerCase() === right.toLowerCase();
