// A run's steps in order, each with a bar for its time, and the chosen one in full.

import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { note } from "../lib/place.js";
import { badge } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { stepName } from "./parts.js";
import { attemptMarks, stepDetail } from "./step.js";

const WIDE = matchMedia("(min-width: 60rem)"); // as in console.css

export function timelineTab(detail, query) {
  const { run } = detail;
  const steps = nested(detail.steps);
  const depths = new Map();
  let chosen;
  const side = h("section.card.stack.detail", { "aria-label": t("step") });

  const rows = steps.map((step) => {
    depths.set(step.step_id, (depths.get(step.parent) ?? -1) + 1);
    return h(
      `button.step.is-${step.kind}`,
      { "aria-expanded": false, onclick: () => toggle(step) },
      h(
        "span.label",
        { style: { "--depth": Math.min(depths.get(step.step_id), 5) } },
        h("span.kind", t(`kind.${step.kind}`)),
        h("span.clip", stepName(step)),
        attemptMarks(detail, step),
        step.error && badge("bad", t("error")),
      ),
      h("span.track", h("span", { style: { "--from": step.from, "--to": step.to } })),
      h("span.number.small.muted", step.duration === 0 ? "" : duration(step.duration)),
    );
  });

  // The detail follows its row, which suits a phone and a keyboard. On a wide screen the grid sets it aside.
  function choose(step) {
    chosen = step;
    rows.forEach((row, index) => row.setAttribute("aria-expanded", steps[index] === step));
    if (step) rows[steps.indexOf(step)].after(fill(side, stepDetail(detail, step)));
    else side.remove();
  }

  function toggle(step) {
    choose(step === chosen && !WIDE.matches ? null : step);
    note(["runs", run.id], { step: chosen?.step_id });
    rows[steps.indexOf(step)].scrollIntoView({ block: "nearest" });
  }

  const element = h(".timeline", { style: { "--rows": steps.length } }, rows);
  const linked = steps.find((step) => step.step_id === query.step);
  const notable = steps.find((step) => step.error) ?? steps.find((step) => step.layout) ?? steps[0];
  choose(linked ?? (WIDE.matches ? notable : null));
  if (linked) requestAnimationFrame(() => rows[steps.indexOf(linked)].focus());
  return element;
}

/** In order, but with the steps of an inner agent or a workflow directly below it. */
function nested(steps) {
  const inside = new Map(steps.map((step) => [step.step_id, []]));
  const top = [];
  for (const step of steps) (inside.get(step.parent) ?? top).push(step);
  const walk = (step) => [step, ...inside.get(step.step_id).flatMap(walk)];
  return top.flatMap(walk);
}

/**
 * The steps, with the pause after each outcome taken out of their time: a wait for a person would dwarf all else.
 * `from` and `to` are where each begins and ends, as shares of the run.
 */
export function timed(steps) {
  const end = Math.max(...steps.map((step) => step.at + (step.duration ?? 0)));
  const pauses = steps.flatMap((step, index) =>
    step.kind === "outcome" ? [[step.at, steps[index + 1]?.at ?? end]] : [],
  );
  const elapsed = (at) =>
    pauses.reduce((time, [from, to]) => time - Math.max(0, Math.min(at, to) - from), at - steps[0].at);
  const whole = elapsed(end) || 1;
  return steps.map((step) => {
    const [from, to] = [elapsed(step.at), step.duration == null ? whole : elapsed(step.at + step.duration)];
    return { ...step, from: from / whole, to: to / whole, duration: step.duration && Math.max(0, to - from) };
  });
}
