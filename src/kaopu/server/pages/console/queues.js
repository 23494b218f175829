// The effects that wait for an operator.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { time } from "../lib/format.js";
import { link } from "../lib/place.js";
import { alertOf, badge, empty, notice, table } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { asideView } from "./aside.js";
import { mark, tabs } from "./parts.js";

const QUEUES = ["", "review", "unsettled", "parked"];

export async function queuesView({ attention }, recount) {
  const current = QUEUES.includes(attention) ? attention : "";
  const [body, result] = [h(".stack"), h("div", { role: "status" })];
  const lookUp = h("button", { onclick: reconcile }, t("queues.lookUp"));
  let cases;

  function draw(items) {
    const within = (queue) => items.filter((item) => !queue || item.attention === queue);
    const tab = (queue) => ({
      href: link(["queues"], { attention: queue }),
      current: queue === current,
      content: [t(`attention.${queue || "all"}`), badge("neutral", within(queue).length)],
    });
    cases = items;
    fill(
      body,
      tabs(t("queues"), QUEUES.map(tab)),
      current && h("p.muted", t(`attention.${current}.means`)),
      h(
        ".card.listing",
        within(current).length ? caseTable(within(current)) : empty("inbox", t("queues.none"), t("queues.none.how")),
      ),
    );
    recount();
  }

  async function reconcile() {
    if (lookUp.ariaDisabled) return;
    lookUp.ariaDisabled = true;
    try {
      const { items } = await post("api/console/reconcile");
      const open = new Set(items.map((item) => item.id));
      fill(result, notice("info", t("queues.lookedUp", { n: cases.filter((item) => !open.has(item.id)).length })));
      draw(items);
    } catch (error) {
      fill(result, alertOf(error));
    }
    lookUp.ariaDisabled = null;
  }

  const [waiting, aside] = await Promise.all([get("api/reviews"), asideView(result)]);
  draw(waiting.items);
  return h(".stack", h(".heading", h("h1.grow", t("queues")), lookUp), result, aside, body);
}

function caseTable(cases) {
  const what = (item) => [
    h("a.main.clip", { href: link(["queues", item.id]) }, item.label || item.effect),
    h(".clip.small.muted", h("span.narrow-only", item.user_id, " · "), item.note),
  ];
  return table(
    [
      [t("kind.effect"), what, ".fills"],
      [t("status"), (item) => mark("attention", item.attention)],
      [t("user_id"), (item) => h(".clip.name", item.user_id), ".wide-only"],
      [t("updated"), (item) => time(item.updated_at), ".number.wide-only.muted"],
    ],
    cases,
  );
}
