// Each prompt as a bar of its slots, with what was cut and the constraints that were pinned.

import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { empty, notice } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { list, part, pinList, stepLink } from "./parts.js";

const ORDER = ["rules", "tools", "summary", "history", "request", "results", "memory", "evidence", "state"];

// The journal names what was left out in English.
const CUTS = {
  entries: /^entries (?<from>\d+)-(?<to>\d+)$/,
  results: /^(?<n>\d+) tool results, the last at entry (?<last>\d+)$/,
  pins: /^(?<n>\d+) constraints and remarks$/,
  memory: /^memory (?<n>\d+)$/,
  evidence: /^evidence (?<n>\d+)$/,
  summary: /^the summary$/,
  state: /^the end of the task state$/,
};

export function promptsTab(detail) {
  const steps = detail.steps.filter((step) => step.layout);
  if (!steps.length) return h(".card", empty("info", t("prompts.none"), t("prompts.none.why")));
  const longest = Math.max(...steps.map((step) => sizeOf(step.layout)));
  const card = (step, index) =>
    h(
      "section.card.stack",
      h(
        ".heading",
        h("h2.grow", t("prompts.call", { n: index + 1 })),
        h("a.small", { href: stepLink(detail.run, step) }, step.name),
      ),
      promptOf(detail, step, longest),
    );
  return h(".stack", steps.map(card));
}

const sizeOf = (layout) => Object.values(layout.slots).reduce((sum, tokens) => sum + tokens, 0);

/** `scale` is the number of tokens that fills the width, so that several bars can be compared. */
export function promptOf({ prompts }, { layout, step_id: id }, scale = sizeOf(layout)) {
  const { pins = [], usage = {} } = prompts.find((prompt) => prompt.step_id === id) ?? {};
  const size = sizeOf(layout);
  const slots = Object.entries(layout.slots).sort(([a], [b]) => ORDER.indexOf(a) - ORDER.indexOf(b));
  const colour = (slot) => ({ "--slot": `var(--slot-${ORDER.includes(slot) ? slot : "rules"})` });
  const segment = ([slot, tokens]) =>
    h("span", { style: { ...colour(slot), flex: tokens }, title: `${named("slot", slot)}: ${number(tokens)}` });
  const key = ([slot, tokens]) =>
    h("li", { style: colour(slot) }, named("slot", slot), " ", h("span.muted", number(tokens)));
  const billed = ["input", "cached", "output"]
    .filter((name) => usage[`${name}_tokens`])
    .map((name) => t(`usage.${name}`, { n: usage[`${name}_tokens`] }));
  return [
    part(t("prompts.size", { n: size, window: layout.window, share: percent(size / layout.window) }), [
      h(".slots", { "aria-hidden": true, style: { width: `${(size / scale) * 100}%` } }, slots.map(segment)),
      h("ul.plain.legend.small", slots.map(key)),
      billed.length > 0 && h("p.small.muted", t("usage"), billed.join(" · ")),
    ]),
    layout.dropped.length > 0 && notice("bad", t("prompts.dropped"), list(layout.dropped)),
    part(t("pins"), pinList(pins)),
    part(
      t("prompts.cut"),
      list(layout.left_out, ([what, why]) => [cutOf(what), h("span.muted", " · ", named("why", why))]),
    ),
  ];
}

function cutOf(what) {
  for (const [name, pattern] of Object.entries(CUTS)) {
    const match = what.match(pattern);
    if (match) return t(`cut.${name}`, { ...match.groups, n: Number(match.groups?.n) });
  }
  return what;
}
