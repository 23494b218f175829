// Numbers and times, in the page's language. A time is seconds since the Unix epoch.

import { h } from "./dom.js";
import { locale } from "./words.js";

export const number = (value, options) => Number(value).toLocaleString(locale, options);

export const percent = (share) => number(share, { style: "percent", maximumFractionDigits: share < 0.01 ? 1 : 0 });

export function dollars(cost) {
  if (cost == null) return "–";
  const tiny = cost > 0 && cost < 0.0001;
  const digits = tiny ? { maximumSignificantDigits: 1 } : { minimumFractionDigits: cost > 0 && cost < 1 ? 4 : 2 };
  return number(cost, { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol", ...digits });
}

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  const [size, unit] = seconds < 120 ? [1, "s"] : seconds < 7200 ? [60, "min"] : [3600, "h"];
  return `${number(seconds / size, { maximumFractionDigits: 1 })} ${unit}`;
}

/** The time of day, with as much of the date as differs from today's. */
export function moment(at) {
  const [date, now] = [new Date(at * 1000), new Date()];
  const day = date.toDateString() !== now.toDateString() && { month: "short", day: "numeric" };
  const year = date.getFullYear() !== now.getFullYear() && { year: "numeric" };
  return date.toLocaleString(locale, { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...day, ...year });
}

/** A `<time>`, with the full date in its tooltip. */
export function time(at) {
  const date = new Date(at * 1000);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString(locale) }, moment(at));
}

/** Any JSON value as text. */
export const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
