// The plan and the rest of a chat's state, as they stood at any step.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { note } from "../lib/place.js";
import { badge, facts, show } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { block, list, mark, panel, part, pinList, stepName } from "./parts.js";

const SECTIONS = ["goal", "facts", "rejected", "conclusions", "open", "risks"];

export function stateTab({ run, steps }, { seq = String(steps.at(-1)?.seq) }) {
  const place = h("div");
  const options = steps.map((step, index) =>
    h("option", { value: step.seq }, `${index + 1}. ${t(`kind.${step.kind}`)}: ${stepName(step)}`),
  );
  const picker = h(
    "select",
    { "aria-label": t("step"), value: seq, onchange: () => move(0) },
    options,
    h("option", { value: "now" }, t("state.now")),
  );
  const [earlier, later] = [
    ["earlier", -1],
    ["later", 1],
  ].map(([name, by]) => h("button", { onclick: () => move(by) }, t(`state.${name}`)));

  function move(by) {
    picker.selectedIndex = Math.max(0, Math.min(steps.length, picker.selectedIndex + by));
    note(["runs", run.id, "state"], { seq: picker.value });
    load();
  }

  function load() {
    earlier.ariaDisabled = picker.selectedIndex === 0;
    later.ariaDisabled = picker.value === "now";
    const query = { seq: picker.value === "now" ? null : picker.value };
    show(place, async () => stateOf(await get(path`api/console/runs/${run.id}/state`, query)));
  }

  if (!picker.value) picker.value = "now";
  load();
  return h(".stack", h(".row.stepper", earlier, picker, later), place);
}

function stateOf({ task, pins, summary, skills, effects, waiting, history, history_from: from }) {
  const effect = ({ name, status, code, arguments: given }) => [
    h(".row", h("code", name), mark("effect", status), h("span.small.muted", code)),
    block(given),
  ];
  const called = Object.entries(task.called).map(([name, n]) =>
    h("details", h("summary", h("code", name), h("span.muted", ` × ${n}`)), block(task.artifacts[name])),
  );
  const said = ({ role, content, calls }) => [
    h(".small.muted", named("role", role)),
    content.length > 400 ? block(content) : content,
    calls.map((call) => h(".mono", `${call.name}(${asText(call.arguments)})`)),
  ];
  const summarised = SECTIONS.map((name) =>
    part(
      t(`summary.${name}`),
      list(summary[name], (item) => item.text),
    ),
  ).filter(Boolean);
  return h(
    ".columns",
    h(
      ".stack",
      panel(t("state.plan"), planOf(task)),
      panel(t("pins"), pinList(pins)),
      waiting.length > 0 && panel(t("state.waiting"), list(waiting)),
      effects.length > 0 && panel(t("state.effects"), list(effects, effect)),
      panel(t("state.called"), called.length > 0 && called),
      task.failures.length > 0 && panel(t("state.failures"), facts(task.failures)),
      skills.length > 0 && panel(t("state.skills"), list(skills)),
      summarised.length > 0 && panel(t("slot.summary"), summarised),
    ),
    panel(
      t("slot.history"),
      history.length > 0 && [from > 0 && h("p.small.muted", t("state.before", { n: from })), list(history, said)],
    ),
  );
}

function planOf({ finished, pending, replans }) {
  const stage = (state, tone, name, ...lines) =>
    h(
      `li.${tone}`,
      h(".row", h("strong.text", name), badge(tone, t(`stage.${state}`))),
      lines.filter(Boolean).map((line) => h(".small.muted.text", line)),
    );
  const stages = [
    ...finished.map(([name, summary]) => stage("finished", "good", name, summary)),
    ...pending.map(({ name, goal, premise }, index) =>
      stage(
        index ? "later" : "present",
        index ? "neutral" : "info",
        name,
        goal,
        premise && t("stage.premise", { premise }),
      ),
    ),
  ];
  return (
    stages.length > 0 && [
      h("ol.plain.stages", stages),
      replans > 0 && h("p.small.muted", t("stage.replans", { n: replans })),
    ]
  );
}
