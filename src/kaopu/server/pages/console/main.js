// The console: its sections, and which view each URL shows.

import { get, ROOT } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { here, link } from "../lib/place.js";
import { startPage } from "../lib/shell.js";
import { badge, show } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { caseView } from "./case.js";
import { memoryView } from "./memory.js";
import { queuesView } from "./queues.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import "./words.js";

const RECOUNT = 30_000;
const SECTIONS = {
  runs: ([id, tab], query, { me }) => (id ? runView(id, tab, query) : runsView(query, me.agents)),
  queues: ([id], query, { recount, apps }) => (id ? caseView(id, recount, apps) : queuesView(query, recount)),
  memory: ([user, item], query) => memoryView(user, item, query),
};

startPage({ title: t("console"), operator: true }, (me, bar) => {
  const [nav, page, count] = [h("nav.tabs", { "aria-label": t("console") }), h(".page", { tabindex: -1 }), h("span")];
  let [tabs, apps] = [[], []];

  /** An app whose module cannot be loaded does not take the console with it. */
  async function start() {
    const modules = me.agents.filter((agent) => agent.console).map((agent) => import(new URL(agent.console, ROOT)));
    apps = await Promise.all(modules.map((module) => module.catch((error) => (console.error(error), {}))));
    Object.assign(SECTIONS, ...apps.map((app) => app.sections));
    tabs = Object.keys(SECTIONS).map((name) => [
      name,
      h("a", { href: link([name]) }, t(name), name === "queues" && count),
    ]);
    fill(
      nav,
      tabs.map(([, tab]) => tab),
    );
    addEventListener("hashchange", open);
    open();
  }

  async function recount() {
    const { items } = await get("api/reviews").catch(() => ({ items: [] }));
    fill(count, items.length > 0 && badge("warn", items.length));
  }

  async function open() {
    const {
      parts: [first, ...rest],
      query,
    } = here();
    const section = Object.hasOwn(SECTIONS, first) ? first : "runs";
    for (const [name, tab] of tabs) tab.ariaCurrent = name === section ? "page" : null;
    const fromTab = document.activeElement.closest(".page .tabs");
    const fromPage = page.contains(document.activeElement);
    await show(page, () => SECTIONS[section](rest, query, { me, recount, apps }));
    document.title = [page.querySelector("h1")?.textContent, t("console"), t("brand")].filter(Boolean).join(" · ");
    // The link that had the focus is gone, so the focus goes to where that link led.
    if (fromTab) page.querySelector(".tabs [aria-current]")?.focus();
    else if (fromPage) page.focus({ preventScroll: true });
    if (!fromTab) scrollTo(0, 0);
  }

  fill(bar, nav);
  setInterval(() => document.hidden || recount(), RECOUNT);
  recount();
  start();
  return page;
});
