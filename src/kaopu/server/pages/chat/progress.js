// What a run says on its way. None of it counts: the outcome replaces it all.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/words.js";

export function progress() {
  const [said, status] = [h(".stack.tight"), h("span", t("chat.working"))];
  const element = h(".progress.stack.tight", said, h(".row.small.muted", { role: "status" }, h(".spinner"), status));
  let paragraph = null; // the text since the last call

  const rules = {
    accepted() {
      fill(said);
      paragraph = null;
    },
    delta({ text }) {
      paragraph ??= said.appendChild(h(".reply.text"));
      paragraph.append(text);
    },
    retracted() {
      paragraph?.remove();
      paragraph = null;
    },
    calling({ name }) {
      said.append(h(".small.muted", t("chat.calling"), h("code", name)));
      paragraph = null;
    },
    dropped: () => fill(status, t("chat.reconnecting")),
    connected: () => fill(status, t("chat.working")),
  };
  return { element, hear: (name, data) => rules[name]?.(data) };
}
