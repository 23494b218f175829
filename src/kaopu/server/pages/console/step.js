// All that is on record about one step.

import { h } from "../lib/dom.js";
import { dollars, duration, number, time } from "../lib/format.js";
import { link } from "../lib/place.js";
import { badge, notice } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { block, list, part, pinList, stepName } from "./parts.js";
import { promptOf } from "./prompts.js";

const attemptsOf = ({ attempts }, step) => attempts.filter((attempt) => attempt.step_id === step.step_id);

/** How often the step was tried again, and how often it fell back. */
export function attemptCounts(detail, step) {
  const count = (then) => attemptsOf(detail, step).filter((attempt) => attempt.then === then).length;
  return ["retry", "degrade"].filter(count).map((then) => t(`count.${then}`, { n: count(then) }));
}

export const attemptMarks = (detail, step) => attemptCounts(detail, step).map((text) => badge("warn", text));

/** Its time, tokens and cost, as far as it has any. */
export function figuresOf(step) {
  const tokens = step.tokens != null && t("count.tokens", { n: step.tokens });
  return [step.duration > 0 && duration(step.duration), tokens, step.cost != null && dollars(step.cost)].filter(
    Boolean,
  );
}

export function stepDetail(detail, step) {
  const attempts = attemptsOf(detail, step);
  const notes = step.notes.filter(
    (note) => !attempts.some((attempt) => note.startsWith(`${attempt.target}: ${attempt.kind},`)),
  );
  const attempt = ({ target, kind, message, then }) => [
    h(".row", h("code", target), badge("bad", named("fault", kind)), h("span.small.muted", named("then", then))),
    h(".small.muted", message),
  ];
  return [
    h(
      "header.stack.tight",
      h(
        ".heading",
        h("h2.grow", stepName(step)),
        h("a.small", { href: link(["runs", detail.run.id, "state"], { seq: step.seq }) }, t("step.state")),
      ),
      h(
        "p.about.small.muted",
        h("span", t(`kind.${step.kind}`)),
        time(step.at),
        figuresOf(step).map((text) => h("span", text)),
      ),
    ),
    step.error && notice("bad", h("span.text", step.error)),
    step.layout && promptOf(detail, step),
    part(t("step.attempts"), list(attempts, attempt)),
    part(t("step.input"), block(step.input)),
    part(t("step.output"), block(step.output)),
    part(t("step.notes"), list(notes)),
    readingsOf(detail, step).map(readingOf),
  ];
}

/** A reading belongs to the last step before it that brought a request: a message, or a call to an inner agent. */
function readingsOf({ steps, readings }, step) {
  const brings = (other) => other.kind === "agent" || (other.kind === "user" && other.name === "message");
  return readings.filter(({ seq }) => steps.findLast((other) => other.seq < seq && brings(other)) === step);
}

function readingOf({ declined, pinned, lifted, hidden, memories, evidence, degraded }) {
  const passage = (p) => [
    h(".small.muted", `[${number(p.number)}] `, p.title ?? p.source, " · ", named("authority", p.authority)),
    p.text,
  ];
  return [
    part(t("read.declined"), block(declined)),
    part(t("read.pinned"), pinList(pinned)),
    part(t("read.lifted"), list(lifted)),
    part(
      t("read.memories"),
      list(memories, (memory) => memory.text),
    ),
    part(t("read.evidence"), list(evidence?.passages ?? [], passage)),
    part(
      t("read.conflicts"),
      list(evidence?.conflicts ?? [], (conflict) => conflict.text),
    ),
    part(t("read.hidden"), list(hidden)),
    part(
      t("degraded"),
      list([...degraded, ...(evidence?.degraded ?? [])], (pair) => pair.join(": ")),
    ),
  ];
}
