// The call graph, drawn from the top down: an arrow leads from a step to each step that used it.

import { h, svg } from "../lib/dom.js";
import { t } from "../lib/words.js";
import { stepLink, stepName } from "./parts.js";
import { attemptCounts, figuresOf } from "./step.js";

const [WIDTH, HEIGHT, GAP, DROP] = [232, 54, 20, 30];
const ROUNDING = 1e-4;
const CALLS = new Set(["tool", "effect", "agent", "workflow"]);

export function graphTab(detail) {
  const nodes = connect(detail.steps);
  const size = arrange(nodes);
  const arrows = nodes.flatMap((node) => node.from.map((source) => arrow(source, node)));
  const style = { width: `${size.width}px`, height: `${size.height}px` };
  const drawing = h(
    ".graph",
    { style },
    svg("svg", { ...size, "aria-hidden": true }, arrows),
    nodes.map((node) => box(node, detail)),
  );
  const frame = h(".scrolls", drawing);
  requestAnimationFrame(() => (frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2));
  return h(".card.stack", h("p.small.muted", t("graph.key")), frame);
}

/** Each step as `{step, from}`. A call follows the calls that it needs, or else whatever proposed it. */
function connect(steps) {
  const nodes = new Map();
  const frames = new Map(); // for the turn and each inner agent or workflow: its latest proposer, and the calls since

  // What comes after an inner agent comes after the last thing that it did.
  const exits = (node) => (frames.has(node.step.step_id) ? ends(frames.get(node.step.step_id)) : [node]);
  function ends({ proposer, calls }) {
    const needed = new Set(calls.flatMap(({ step }) => step.needs));
    return calls.length ? calls.filter(({ step }) => !needed.has(step.step_id)).flatMap(exits) : proposer;
  }

  for (const step of steps) {
    // Pauses and the answers to them are part of a call, and are on the timeline.
    if (["user", "operator", "outcome"].includes(step.kind) && step !== steps[0] && step !== steps.at(-1)) continue;
    const frame = frames.get(step.parent) ?? { proposer: [nodes.get(step.parent)].filter(Boolean), calls: [] };
    const node = { step };
    if (CALLS.has(step.kind)) {
      // No model stands between a workflow's rounds. One begins when all the calls before it have ended.
      const ended = ({ step: before }) => before.at < step.at && before.to <= step.from + ROUNDING;
      if (nodes.get(step.parent)?.step.kind === "workflow" && frame.calls.every(ended)) {
        Object.assign(frame, { proposer: ends(frame), calls: [] });
      }
      const needs = step.needs.filter((id) => nodes.has(id)).flatMap((id) => exits(nodes.get(id)));
      Object.assign(node, { from: needs.length ? needs : frame.proposer, data: needs.length > 0 });
      frame.calls.push(node);
    } else {
      node.from = ends(frame);
      Object.assign(frame, { proposer: [node], calls: [] });
    }
    frames.set(step.parent, frame);
    nodes.set(step.step_id, node);
  }
  return [...nodes.values()];
}

/** Give each node an `x` and a `y`: a row below all that it follows, and as near under them as there is room. */
function arrange(nodes) {
  const rows = [];
  for (const node of nodes) {
    node.row = Math.max(-1, ...node.from.map((source) => source.row)) + 1;
    (rows[node.row] ??= []).push(node);
  }
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
  rows.forEach((row, index) => {
    for (const node of row) node.wanted = mean(node.from.map((source) => source.x));
    row.sort((a, b) => a.wanted - b.wanted);
    let free = -Infinity;
    for (const node of row) {
      Object.assign(node, { x: Math.max(free, node.wanted), y: index * (HEIGHT + DROP) });
      free = node.x + WIDTH + GAP;
    }
    const drift = mean(row.map((node) => node.x - node.wanted));
    for (const node of row) node.x -= drift;
  });
  const left = Math.min(...nodes.map((node) => node.x));
  for (const node of nodes) node.x -= left;
  return { width: Math.max(...nodes.map((node) => node.x)) + WIDTH, height: rows.length * (HEIGHT + DROP) - DROP };
}

function arrow(source, node) {
  const [x1, y1, x2, y2] = [source.x + WIDTH / 2, source.y + HEIGHT, node.x + WIDTH / 2, node.y - 1];
  const [bend, middle] = [y2 - DROP, y2 - DROP / 2];
  const d = `M${x1} ${y1}V${bend}C${x1} ${middle + 6} ${x2} ${middle - 12} ${x2} ${y2 - 5}V${y2}m-4 -5l4 5l4 -5`;
  return svg(node.data ? "path.data" : "path", { d });
}

function box({ step, from, x, y }, detail) {
  const troubles = [...attemptCounts(detail, step), step.error && t("error")].filter(Boolean);
  const style = { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` };
  return h(
    `a.node.is-${step.kind}`,
    { href: stepLink(detail.run, step), style, title: stepName(step) },
    h("span.label", h("span.kind", t(`kind.${step.kind}`)), h("span.clip", stepName(step))),
    h("span.clip.muted", figuresOf(step).join(" · ")),
    troubles.length > 0 && h(`span.badge.${step.error ? "bad" : "warn"}`, troubles.join(" · ")),
    from.length > 0 &&
      h("span.unseen", t("graph.after", { steps: from.map((source) => stepName(source.step)).join(", ") })),
  );
}
