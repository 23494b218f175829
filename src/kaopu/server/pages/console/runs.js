// The list of runs, and its search.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dollars, duration, number, time } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { link, note } from "../lib/place.js";
import { alertOf, badge, empty, show, table } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { mark } from "./parts.js";

const STATUSES = ["answer", "question", "confirm", "unsettled", "failed", "running", "queued"];
const TYPING = 250;

export function runsView({ q, status, agent, user_id, chat_id }, agents) {
  const filters = { q, status, agent, user_id, chat_id };
  const [results, count] = [h("div"), h("p.unseen", { role: "status" })];
  let timer;

  function change(name, value, wait = 0) {
    filters[name] = value;
    clearTimeout(timer);
    timer = setTimeout(() => results.isConnected && (note(["runs"], filters), search()), wait);
  }

  const search = () => show(results, () => found({ ...filters }, count));
  const choice = (name, options) =>
    h(
      "select",
      { "aria-label": t(name), value: filters[name] ?? "", onchange: ({ target }) => change(name, target.value) },
      h("option", { value: "" }, t(`runs.any.${name}`)),
      options.map(([value, label]) => h("option", { value }, label)),
    );
  const chip = (name) => {
    const onclick = ({ currentTarget }) => (change(name, ""), currentTarget.remove());
    return (
      filters[name] &&
      h("button", { title: t("runs.unfilter"), onclick }, h("span.clip", `${t(name)}: ${filters[name]}`), icon("close"))
    );
  };

  search();
  return h(
    ".stack",
    h("h1", t("runs")),
    h(
      "form.row.filters",
      { role: "search", onsubmit: (event) => (event.preventDefault(), change("q", filters.q)) },
      h("input.grow", {
        type: "search",
        maxlength: 300,
        value: q,
        "aria-label": t("runs.search"),
        placeholder: t("runs.hint"),
        oninput: ({ target }) => change("q", target.value, TYPING),
      }),
      choice(
        "status",
        STATUSES.map((name) => [name, t(`status.${name}`)]),
      ),
      agents.length > 1 &&
        choice(
          "agent",
          agents.map(({ name }) => [name, name]),
        ),
      h("button", { type: "submit", "aria-label": t("refresh"), title: t("refresh") }, icon("redo")),
      chip("user_id"),
      chip("chat_id"),
    ),
    results,
    count,
  );
}

async function found(filters, count) {
  const place = h(".stack");

  async function load(earlier, before) {
    const { items, next } = await get("api/console/runs", { ...filters, before });
    const runs = [...earlier, ...items];
    const narrowed = Object.values(filters).some(Boolean);
    const more = () => load(runs, next).catch((error) => place.append(alertOf(error)));
    fill(count, t("runs.count", { n: runs.length }));
    fill(
      place,
      h(
        ".card.listing",
        runs.length
          ? runTable(runs)
          : empty(
              "search",
              t(narrowed ? "runs.noMatch" : "runs.none"),
              t(narrowed ? "runs.noMatch.how" : "runs.none.how"),
            ),
      ),
      next && h("button.more", { onclick: more }, t(narrowed ? "runs.older" : "more")),
    );
    if (before) place.querySelectorAll("a.main")[earlier.length]?.focus();
  }

  await load([]);
  return place;
}

function runTable(runs) {
  const request = (run) => [
    h("a.main.clip", { href: link(["runs", run.id]) }, run.request || "…"),
    h(".clip.small.muted", h("span.narrow-only", run.user_id, " · ", time(run.started_at), " · "), run.reply),
  ];
  const status = (run) =>
    h(".marks", mark("status", run.status), run.faults > 0 && badge("warn", t("runs.faults", { n: run.faults })));
  return table(
    [
      [t("request"), request, ".fills"],
      [t("status"), status],
      [t("user_id"), (run) => [h(".clip.name", run.user_id), h(".clip.name.small.muted", run.agent)], ".wide-only"],
      [t("duration"), (run) => duration(run.duration), ".number.wide-only"],
      [t("tokens"), (run) => number(run.tokens), ".number.wide-only"],
      [t("cost"), (run) => dollars(run.cost), ".number.wide-only"],
      [t("started"), (run) => time(run.started_at), ".number.wide-only.muted"],
    ],
    runs,
  );
}
