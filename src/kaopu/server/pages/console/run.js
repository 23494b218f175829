// One run: its totals, and a tab for each way to look at it.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dollars, duration, number, time } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/place.js";
import { t } from "../lib/words.js";
import { graphTab } from "./graph.js";
import { back, mark, tabs } from "./parts.js";
import { promptsTab } from "./prompts.js";
import { skillsTab } from "./skills.js";
import { stateTab } from "./state.js";
import { timed, timelineTab } from "./timeline.js";

const TABS = { timeline: timelineTab, graph: graphTab, prompts: promptsTab, skills: skillsTab, state: stateTab };

export async function runView(id, tab, query) {
  const detail = await get(path`api/console/runs/${id}`);
  detail.steps = timed(detail.steps);
  const { run, attempts } = detail;
  const current = Object.hasOwn(TABS, tab) ? tab : "timeline";
  const count = (then) => number(attempts.filter((attempt) => attempt.then === then).length);
  const totals = [
    ["duration", duration(run.duration)],
    ["modelCalls", number(run.model_calls)],
    ["tokens", number(run.tokens)],
    ["cost", dollars(run.cost)],
    ["retries", count("retry")],
    ["fallbacks", count("degrade")],
  ];
  const again = () => dispatchEvent(new HashChangeEvent("hashchange"));
  return h(
    ".stack",
    h(
      "header.stack.tight",
      back("runs"),
      h(
        ".heading",
        h("h1.grow", run.request || "…"),
        h("button.quiet", { "aria-label": t("refresh"), title: t("refresh"), onclick: again }, icon("redo")),
      ),
      h(
        "p.about.small.muted",
        mark("status", run.status),
        time(run.started_at),
        h("span", run.agent),
        h("a", { href: link(["runs"], { user_id: run.user_id }) }, t("run.user", { user: run.user_id })),
        h("a", { href: link(["runs"], { chat_id: run.chat_id }) }, t("run.turn", { n: run.turn })),
        h("a", { href: link(["memory", run.user_id]) }, t("memory")),
        h("span", t("trace"), " ", h("code", run.trace_id)),
      ),
    ),
    h(
      "dl.totals.card",
      totals.map(([name, value]) => h("div", h("dt", t(name)), h("dd", value))),
    ),
    tabs(
      t("run.views"),
      Object.keys(TABS).map((name) => ({
        href: link(["runs", id, name]),
        current: name === current,
        content: t(`tab.${name}`),
      })),
    ),
    TABS[current](detail, query),
  );
}
