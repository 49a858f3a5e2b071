// Numbers, times and names, as people read them.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const numbers = new Intl.NumberFormat("en");

export const number = (n) => numbers.format(n);

export const plural = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** Compares names so that edge-2 comes before edge-10. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

export const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" }).format;

export const day = new Intl.DateTimeFormat("en-GB", { dateStyle: "full" }).format;

export function duration(milliseconds) {
  const units = [["d", DAY], ["h", HOUR], ["min", MINUTE], ["s", 1000]];
  const [unit, size] = units.find(([, size]) => milliseconds >= size) ?? ["ms", 1];
  return `${Math.floor(milliseconds / size)} ${unit}`;
}

export function age(time) {
  const elapsed = Date.now() - new Date(time);
  return elapsed < MINUTE ? "just now" : `${duration(elapsed)} ago`;
}

/** Turns WaitingForTurn into "Waiting for turn". */
export function words(reason) {
  return reason.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (capital) => ` ${capital.toLowerCase()}`);
}

export function objectName({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/** Joins a command's arguments so that a shell takes each as one word. */
export function commandLine(...args) {
  return args.map((arg) => (/^[\w.,:=+/@-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", `'\\''`)}'`)).join(" ");
}
