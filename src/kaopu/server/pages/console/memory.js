// What is remembered of a user: the profile, each item's history, and rollback.

import { get, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent, time } from "../lib/format.js";
import { link, note } from "../lib/place.js";
import { alertOf, badge, confirmed, empty, notice, show, table } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { list, mark, panel, part } from "./parts.js";

export async function memoryView(user, item, { q }) {
  const name = h("input.grow", {
    required: true,
    maxlength: 255,
    value: user,
    "aria-label": t("memory.user"),
    placeholder: t("memory.user"),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = link(["memory", name.value.trim()]);
  };
  return h(
    ".stack",
    h("h1.text", user ? t("memory.of", { user }) : t("memory")),
    h("form.row.lookup", { role: "search", onsubmit }, name, h("button", { type: "submit" }, t("memory.open"))),
    await (user ? userOf(user, item, q) : recentUsers()),
  );
}

async function recentUsers() {
  const { items } = await get("api/console/runs", { limit: 200 });
  const users = [...new Set(items.map((run) => run.user_id))].slice(0, 12);
  const links = h(
    ".row",
    users.map((user) => h("a.button", { href: link(["memory", user]) }, h("span.clip.name", user))),
  );
  return h(".card", empty("user", t("memory.choose"), t(users.length ? "memory.recent" : "runs.none.how"), links));
}

async function userOf(user, item, q) {
  const [profile, side, said] = [h("div"), h(".chosen"), h("div")];
  const result = h("div", { role: "status", tabindex: -1 });
  const read = (query) => get("api/console/memory", { user_id: user, ...query });
  const recall = h("input", {
    type: "search",
    maxlength: 1000,
    value: q,
    "aria-label": t("memory.recall"),
    placeholder: t("memory.recall"),
  });
  const episodes = () => show(said, async () => episodeList((await read({ q: recall.value })).episodes));

  async function load() {
    const items = (await read({ limit: 1 })).profile;
    fill(
      profile,
      items.length
        ? h(".card.listing", profileTable(items, user, item))
        : h(".card", empty("user", t("memory.none"), t("memory.none.why"))),
    );
    if (item)
      await show(side, async () => historyOf(await get(path`api/console/memory/${item}`, { user_id: user }), rollBack));
  }

  async function rollBack(version) {
    if (
      !(await confirmed(
        t("memory.rollBack.title"),
        t("memory.rollBack.means", { value: valueOf(version) }),
        t("memory.rollBack"),
      ))
    )
      return;
    try {
      const { item: now } = await post(path`api/console/memory/${version.id}/rollback`, { user_id: user });
      fill(result, notice("good", now ? t("memory.back", { value: valueOf(now) }) : t("memory.gone")));
      await load();
    } catch (error) {
      fill(result, alertOf(error));
    }
    result.focus();
  }

  function onsubmit(event) {
    event.preventDefault();
    note(["memory", user, item].filter(Boolean), { q: recall.value });
    episodes();
  }

  await Promise.all([load(), episodes()]);
  const episodic = panel(t("memory.episodes"), [h("form.stack", { onsubmit }, recall), said]);
  return [result, h(".columns", item ? [h(".stack", profile, episodic), side] : [profile, episodic])];
}

function valueOf({ value, text, negated }) {
  return negated ? t("memory.not", { value }) : (value ?? text);
}

const keyOf = ({ key, type }) => named("key", key ?? type);

function profileTable(items, user, chosen) {
  const value = (item) => [
    h(".small.muted.clip", [keyOf(item), item.agent].filter(Boolean).join(" · ")),
    h(
      "a.main.clip",
      { href: link(["memory", user, item.id]), "aria-current": item.id === chosen ? "true" : null },
      valueOf(item),
    ),
  ];
  return table(
    [
      [t("memory.profile"), value, ".fills"],
      [t("status"), (item) => mark("belief", item.status)],
      [t("memory.confidence"), (item) => percent(item.confidence), ".number"],
      [t("updated"), (item) => time(item.at), ".number.wide-only.muted"],
    ],
    items,
  );
}

function whence({ at, source, chat, agent }) {
  return h(
    "p.about.small.muted",
    time(at),
    h("span", named("by", source)),
    agent && h("span", agent),
    chat && h("a", { href: link(["runs"], { chat_id: chat }) }, t("chat_id")),
  );
}

function historyOf({ versions, changes }, rollBack) {
  const latest = (status) => versions.findLast((version) => version.status === status);
  const standing = latest("current") ?? latest("candidate"); // which is what a rollback withdraws
  const version = (one) =>
    h(
      ".heading",
      h("span.grow", valueOf(one)),
      one === standing && h("button", { onclick: () => rollBack(one) }, t("memory.rollBack")),
      mark("belief", one.status),
    );
  const change = (one) => [
    h(".heading", h("span.grow", one.text), badge("neutral", named("change", one.outcome))),
    whence(one),
  ];
  return panel(t("memory.history", { key: versions.length ? keyOf(versions[0]) : "" }), [
    part(t("memory.values"), list(versions.toReversed(), version)),
    part(t("memory.changes"), list(changes.toReversed(), change)),
  ]);
}

function episodeList(episodes) {
  const episode = (one) => [one.text, one.status !== "current" && [" ", mark("belief", one.status)], whence(one)];
  return list(episodes, episode) || h("p.muted", t("nothing"));
}
