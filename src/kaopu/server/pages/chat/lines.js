// A transcript as elements. Each is kept for as long as it stands, so that a half-edited form survives a refresh.

import { h, single } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, notice } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { closedForm, openForm } from "./form.js";

const RECEIPTS = {
  done: ["good", "done"],
  notDone: ["neutral", "refused"],
  unsettled: ["warn", "clock"],
  since: ["neutral", "clock"],
};

export const bubble = (text) => h(".said.text", h("span.unseen", t("chat.you")), text);

const isFinal = (effect) => effect.status === "SUCCESS" || effect.status === "FAILED";
const inDoubt = (effect, reply) => !isFinal(effect) && (effect.status === "SUBMITTED" || reply.kind === "unsettled");

/** `act` is `{send(text), answer(formId, action, fields)}`. */
export function transcriptView(act) {
  const element = h(".lines", { role: "log", "aria-label": t("chat.log"), "aria-live": "off" });
  let shown = new Map();

  /** Show these lines, with the replies that are `waiting`. Gives the new elements, and whether an effect is in doubt. */
  function update(lines, waiting) {
    const { items, unsettled } = itemsOf(lines, waiting, act);
    const next = new Map(items.map(([key, build]) => [key, shown.get(key) ?? build()]));
    const added = [...next].filter(([key]) => !shown.has(key)).map(([, node]) => node);
    for (const [key, node] of shown) if (!next.has(key)) node.remove();
    [...next.values()].forEach((node, index) => {
      if (element.children[index] !== node) element.insertBefore(node, element.children[index] ?? null);
    });
    shown = next;
    return { added, unsettled };
  }

  return { element, update };
}

/** Each item is `[key, build]`, and its key changes when its look must. */
function itemsOf(lines, waiting, act) {
  const replies = lines.filter((line) => line.reply);
  // The first answer closes a form. A later one, from a stale tab, approves nothing.
  const endings = new Map(lines.toReversed().map((line) => [line.form_id, line.kind]));
  const lastShown = new Map(replies.map((line) => [line.reply.form?.id, line]));
  const latest = new Map(
    replies.flatMap(({ reply }) => reply.effects.map((effect) => [effect.key, inDoubt(effect, reply)])),
  );
  const forms = new Map(waiting.filter((reply) => reply.form).map((reply) => [reply.form.id, reply]));
  // A message answers the question that was last asked, so only that one has buttons.
  const question = waiting.findLast((reply) => reply.kind === "question");
  const open = (reply) => [
    `open ${reply.form.id}`,
    () => openForm(reply, (...how) => act.answer(reply.form.id, ...how)),
  ];

  function itemOf(line) {
    const { seq, kind, text, reply } = line;
    if (kind === "message") return [seq, () => bubble(text)];
    if (!reply) return null;
    if (reply.form) {
      const { id } = reply.form;
      const last = lastShown.get(id) === line;
      if (last && forms.has(id)) return open({ text, form: forms.get(id).form });
      const ending = last ? (endings.get(id) ?? "closed") : "repeated";
      return [`${seq} ${ending}`, () => closedForm(reply, ending)];
    }
    const receipts = reply.effects.flatMap((effect) => {
      if (inDoubt(effect, reply)) return [[latest.get(effect.key) ? "unsettled" : "since", effect.name]];
      return isFinal(effect) ? [[effect.status === "SUCCESS" ? "done" : "notDone", effect.name]] : [];
    });
    return [`${seq} ${receipts}`, () => answerOf(reply, receipts)];
  }

  const items = lines.map(itemOf).filter(Boolean);
  // Several effects may wait at once, and a reply shows only the first.
  items.push(...[...forms.values()].filter((reply) => !lastShown.has(reply.form.id)).map(open));
  if (question && !replies.at(-1)?.text.includes(question.text))
    items.push([`ask ${question.text}`, () => answerOf(question, [])]);
  if (question?.options.length) {
    const button = (option) => h("button.text", { onclick: single(() => act.send(option)) }, option);
    const options = () =>
      h(".options.row", { role: "group", "aria-label": t("chat.options") }, question.options.map(button));
    items.push([`options ${replies.at(-1)?.seq} ${question.options}`, options]);
  }
  return { items, unsettled: [...latest.values()].includes(true) };
}

function answerOf(reply, receipts) {
  const text = h(".text", reply.text);
  if (receipts.length) {
    const marks = receipts.map(([state, name]) => {
      const [tone, mark] = RECEIPTS[state];
      return h("span", badge(tone, icon(mark), t(`receipt.${state}`)), " ", h("span.muted", named("effect", name)));
    });
    const doubt = receipts.some(([state]) => state === "unsettled");
    return h(
      ".reply.receipt.card.stack.tight",
      h(".row", marks),
      text,
      doubt && h("p.small.muted", t("receipt.watching")),
    );
  }
  if (reply.kind === "failed") return h(".reply", notice(reply.reason === "cancelled" ? "neutral" : "bad", text));
  return h(".reply", reply.output == null ? text : h("pre", asText(reply.output, 2)));
}
