// The teller in the operators' console: customers who wait for a person, and what the rules decided.

import { panel } from "../../pages/console/parts.js";
import { get, path, remove } from "../../pages/lib/api.js";
import { fill, h } from "../../pages/lib/dom.js";
import { time } from "../../pages/lib/format.js";
import { link } from "../../pages/lib/place.js";
import { alertOf, badge, table } from "../../pages/lib/ui.js";
import { addWords, language, t } from "../../pages/lib/words.js";

const TONES = { allow: "good", review: "info", deny: "bad" };

addWords({
  "teller": ["Teller", "柜员"],
  "teller.handoffs": ["Waiting for a person", "等待人工"],
  "teller.handoffs.none": ["No customer is waiting.", "没有客户在等待。"],
  "teller.form": ["Form so far", "已填内容"],
  "teller.close": ["Handled", "已处理"],
  "teller.decisions": ["Rule decisions", "规则判定"],
  "teller.rule": ["{rule} · rules {version}", "{rule} · 规则版本 {version}"],
  "teller.allow": ["Allowed", "通过"],
  "teller.review": ["Review", "需复核"],
  "teller.deny": ["Denied", "拒绝"],
});

export const sections = { teller: tellerView };

/** Beside a case, what the rules made of it. */
export async function aboutCase({ id }) {
  const found = await decisions({ key: id });
  const entry = (item) => h(".stack.tight", h("div", verdict(item)), explained(item));
  return found.length > 0 && panel(t("teller.decisions"), found.map(entry));
}

const decisions = (query) => get("api/console/teller/decisions", { ...query, language });
const verdict = (item) => badge(TONES[item.verdict], t(`teller.${item.verdict}`));
const explained = (item) => h("div", h(".text", item.explanation), h(".small.muted", t("teller.rule", item)));
const runsOf = (user_id, chat_id) => h("a.clip.name", { href: link(["runs"], { user_id, chat_id }) }, user_id);
const when = () => [t("updated"), (item) => time(item.at), ".number.wide-only.muted"];

async function tellerView() {
  const [waiting, result] = [h("div"), h("div", { role: "status" })];

  async function draw() {
    const items = await get("api/console/teller/handoffs");
    const style = { whiteSpace: "nowrap" };
    const columns = [
      [t("teller.form"), (item) => h(".text", item.summary), ".fills"],
      [t("user_id"), (item) => runsOf(item.owner, item.chat)],
      when(),
      [t("status"), (item) => h("button", { style, onclick: () => close(item) }, t("teller.close"))],
    ];
    fill(waiting, items.length ? h(".card.listing", table(columns, items)) : h("p.muted", t("teller.handoffs.none")));
  }

  async function close({ key }) {
    const failed = (error) => fill(result, alertOf(error));
    await remove(path`api/console/teller/handoffs/${key}`).then(() => fill(result), failed);
    await draw().catch(failed);
  }

  const [decided] = await Promise.all([decisions(), draw()]);
  const columns = [
    [t("case.reason"), explained, ".fills"],
    [t("status"), verdict],
    [t("user_id"), (item) => runsOf(item.user_id), ".wide-only"],
    when(),
  ];
  return h(
    ".stack",
    h("h1", t("teller")),
    result,
    h("h2", t("teller.handoffs")),
    waiting,
    h("h2", t("teller.decisions")),
    decided.length ? h(".card.listing", table(columns, decided)) : h("p.muted", t("nothing")),
  );
}
