// Pieces that several of the console's views use.

import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/place.js";
import { badge } from "../lib/ui.js";
import { named, t } from "../lib/words.js";

const TONES = {
  good: ["answer", "SUCCESS", "current", "picked"],
  info: ["question", "confirm", "running", "review", "candidate"],
  warn: ["unsettled", "SUBMITTED", "tie"],
  bad: ["failed", "FAILED", "parked"],
};
const SHOWN = 4000; // characters of a value, until more are asked for

/** A value that the server sent, in the words of the catalogue's `group` and in its tone. */
export function mark(group, value) {
  return badge(Object.keys(TONES).find((tone) => TONES[tone].includes(value)) ?? "neutral", named(group, value));
}

/** A titled part of a view, or nothing if it has no content. */
export function part(title, content, tag = "h3") {
  return [content].flat(Infinity).some(Boolean) && h("section.part.stack.tight", h(tag, title), content);
}

export const panel = (title, content) =>
  h("section.card.stack.tight", h("h2", title), content || h("p.muted", t("nothing")));

export const list = (items, line = (item) => item) =>
  items.length > 0 &&
  h(
    "ul.list",
    items.map((item) => h("li.text", line(item))),
  );

export const back = (section) => h("a.back.small", { href: link([section]) }, icon("back"), t(section));

export function tabs(label, items) {
  const tab = ({ href, current, content }) => h("a", { href, "aria-current": current ? "page" : null }, content);
  return h("nav.tabs", { "aria-label": label }, items.map(tab));
}

/** Any JSON value, cut short if it is long. */
export function block(value) {
  if (value == null || value.length === 0) return null;
  const text = Array.isArray(value) ? value.map((item) => asText(item, 2)).join("\n") : asText(value, 2);
  const pre = h("pre", { tabindex: 0 }, text.slice(0, SHOWN));
  const all = ({ currentTarget }) => {
    pre.textContent = text;
    pre.focus();
    currentTarget.remove();
  };
  return [pre, text.length > SHOWN && h("button.quiet", { onclick: all }, t("showAll", { n: text.length }))];
}

export const meter = (share) =>
  h(".meter", { "aria-hidden": true }, h("span", { style: { width: `${Math.min(1, share) * 100}%` } }));

export function pinList(pins) {
  const line = (pin) => h("li", icon("pin"), h("span.text", pin.text), badge("neutral", named("pin", pin.kind)));
  return pins.length > 0 && h("ul.plain.pins", pins.map(line));
}

const WORDED = { user: "step", operator: "step", outcome: "status", route: "step" };

export const stepName = (step) =>
  WORDED[step.kind] ? named(WORDED[step.kind], step.name) : step.name || t("kind.model");

export const stepLink = (run, step) => link(["runs", run.id], { step: step.step_id });
