// Chats whose run kept killing its worker. Nothing is shown while there are none.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { link } from "../lib/place.js";
import { alertOf, table } from "../lib/ui.js";
import { t } from "../lib/words.js";

export async function asideView(result) {
  const section = h("section.stack");

  function draw({ items }) {
    const columns = [
      [t("aside"), (item) => h("a.clip", { href: link(["runs"], { q: item.chat_id }) }, item.chat_id), ".fills"],
      [t("user_id"), (item) => h(".clip.name", item.user_id), ".wide-only"],
      [t("aside.resume"), (item) => h("button", { onclick: () => resume(item) }, t("aside.resume"))],
    ];
    fill(section, ...(items.length ? [h("p.muted", t("aside.means")), h(".card.listing", table(columns, items))] : []));
    section.hidden = !items.length;
  }

  async function resume({ chat_id }) {
    try {
      draw(await post("api/console/set-aside/resume", { chat_id }));
    } catch (error) {
      fill(result, alertOf(error));
    }
  }

  draw(await get("api/console/set-aside"));
  return section;
}
