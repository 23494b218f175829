// The chat, beside the form that it is filling in, the cards and the transfers.

import { readChat } from "../../pages/chat/conversation.js";
import { workspace } from "../../pages/chat/workspace.js";
import { get } from "../../pages/lib/api.js";
import { fill, h } from "../../pages/lib/dom.js";
import { number, time } from "../../pages/lib/format.js";
import { here } from "../../pages/lib/place.js";
import { startPage } from "../../pages/lib/shell.js";
import { alertOf, badge, empty, notice } from "../../pages/lib/ui.js";
import { language, t } from "../../pages/lib/words.js";
import { documentView } from "./document.js";
import { liveForm } from "./form.js";
import "./words.js";

const WATCH = 5000; // between looks at a transfer that is processing

startPage({ title: t("teller.title") }, ({ agents }, bar) => {
  const [sandbox, trouble, cards, history] = [h(".sandbox"), h("div"), h("div"), h("div")];
  const chat = workspace({ agents: agents.filter(({ name }) => name === "teller"), bar, intro, onChange: refresh });
  const send = (text) => (turn(false), text && chat.send(text));
  const paper = documentView({ changed: () => (turn(true), refresh()), send });
  const form = liveForm((text) => send(paper.mark(text)));
  const card = (title, ...content) => h("section.card.stack.tight", h("h2", t(title)), content);
  const aside = h("aside.stack", { "aria-label": t("teller.aside") }, paper.viewer, card("teller.form", paper.picker, form.element, trouble), card("teller.cards", cards), card("teller.history", history));
  const page = h(".teller", sandbox, chat.element, aside);

  // A narrow screen shows one side at a time.
  const turner = h("button.quiet.turn-over", { onclick: () => turn(!page.classList.contains("aside")) }, t("teller.aside"));
  const turn = (over) => (page.classList.toggle("aside", over), fill(turner, t(over ? "teller.back" : "teller.aside")));
  bar.firstChild.append(turner);

  let [latest, timer] = [0, 0];
  async function refresh() {
    const mine = ++latest;
    const [kind, id] = here().parts;
    clearTimeout(timer);
    let overview, transcript;
    try {
      [overview, transcript] = await Promise.all([get("api/agents/teller/overview", { language }), kind === "chats" && id && readChat(id), paper.refresh()]);
    } catch (error) {
      if (mine !== latest) return;
      if (error.passing || error.status === 500) timer = setTimeout(refresh, WATCH);
      return fill(trouble, alertOf(error));
    }
    if (mine !== latest) return;
    const open = (transcript?.waiting ?? []).map((reply) => reply.form?.fields ?? reply.fields).findLast((fields) => fields?.payee);
    if (!transcript?.running) form.show(overview, paper.over(open ?? {}));
    fill(trouble);
    fill(sandbox, overview.sandbox && notice("warn", t("teller.sandbox")));
    fill(cards, list("ul.plain.cards", overview.cards.map(cardRow), "teller.noCards"));
    fill(history, list("ul.plain.movements", overview.transfers.map(transferRow), "teller.noHistory"));
    if (overview.transfers.some(({ status }) => status === "processing")) timer = setTimeout(refresh, WATCH);
  }

  addEventListener("hashchange", refresh);
  refresh();
  return [h("h1.unseen", t("teller.title")), page];
});

function intro(_, send) {
  const examples = t("teller.examples").split("|").map((text) => h("button", { onclick: () => send(text) }, text));
  return empty("chat", t("teller.title"), t("teller.intro"), h(".options.row", examples));
}

function list(selector, rows, otherwise) {
  return rows.length ? h(selector, rows) : h("p.muted", t(otherwise));
}

function cardRow({ label, balance, currency }) {
  return h("li", h("span.grow", label), h("strong.number", number(balance, { style: "currency", currency })));
}

function transferRow({ label, status, at, reference }) {
  const what = h(".grow", h("p.text", label), h("p.small.muted", time(at), " · ", h("span", { title: reference }, reference.slice(0, 12))));
  return h("li", what, badge(status === "paid" ? "good" : "warn", t(`status.${status}`)));
}
