// A conversation beside the list of earlier chats, with the open chat's id in the URL.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { time } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { here, link, note } from "../lib/place.js";
import { alertOf, empty, show } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { conversation, readChat } from "./conversation.js";

/**
 * Gives `{element, send(text)}`, and puts its controls in `bar`. `agents` are those of `me` to offer.
 * `intro(agent, send)` is what a new chat shows, and `onChange` and `placeholder` are as for a conversation.
 */
export function workspace({ agents, bar, intro = greeting, placeholder, onChange = () => {} }) {
  const [list, pane] = [h(".stack.tight"), h(".pane")];
  let [agent, chat, visit] = [agents[0], null, 0];

  const go = (name) => (location.hash = link(["new"], { agent: name }));
  const picker = h(
    "select",
    { "aria-label": t("chat.agent"), onchange: () => go(picker.value) },
    agents.map(({ name }) => h("option", { value: name }, name)),
  );
  const toggle = h(
    "button.quiet.narrow-only",
    { "aria-label": t("chat.chats"), "aria-expanded": false, onclick: () => setDrawer(!isDrawn()) },
    icon("menu"),
  );
  const starter = h("a.button", icon("plus"), t("chat.new"));
  const drawer = h(
    "nav.chats",
    { "aria-label": t("chat.chats"), onclick: ({ target }) => target.closest("a") && setDrawer(false) },
    starter,
    list,
  );
  const element = h(".workspace", drawer, pane);
  const isDrawn = () => element.classList.contains("drawn");

  function setDrawer(open) {
    element.classList.toggle("drawn", open);
    toggle.setAttribute("aria-expanded", open);
  }

  let listing = 0;
  async function listChats(earlier = [], before = null) {
    const mine = ++listing;
    const page = await get("api/chats", { agent: agent.name, before }).catch((error) => ({ error }));
    if (mine !== listing) return;
    if (page.error) return fill(list, alertOf(page.error));
    const chats = [...earlier, ...page.items];
    const entry = ({ chat_id: id, title, updated_at: at }) =>
      h(
        "li",
        h(
          "a",
          { href: link(["chats", id]), "aria-current": id === here().parts[1] ? "page" : null },
          h("span.clip", title || "…"),
          time(at),
        ),
      );
    fill(
      list,
      chats.length ? h("ul.plain", chats.map(entry)) : h("p.small.muted", t("chat.none")),
      page.next && h("button.quiet", { onclick: () => listChats(chats, page.next) }, t("more")),
    );
  }

  function changed(id) {
    note(["chats", id]);
    listChats();
    onChange(id);
  }

  async function open() {
    const { parts, query } = here();
    const mine = ++visit;
    chat?.close();
    fill(pane);
    await show(pane, async () => {
      const transcript = parts[0] === "chats" && parts[1] ? await readChat(parts[1]) : undefined;
      if (mine !== visit) return null;
      agent = agents.find(({ name }) => name === (transcript ?? query).agent) ?? agent;
      chat = conversation({
        transcript,
        agent: transcript?.agent ?? agent.name,
        intro: intro(agent, send),
        placeholder,
        onChange: changed,
      });
      return chat.element;
    });
    picker.value = agent.name;
    starter.href = link(["new"], { agent: agent.name });
    listChats();
    if (matchMedia("(pointer: fine)").matches && document.activeElement !== picker) chat?.focus();
  }

  const send = (text) => chat?.send(text);
  fill(bar, h(".row", toggle, agents.length > 1 ? picker : h("span.muted.clip", agent.name)));
  addEventListener("hashchange", open);
  addEventListener("keydown", ({ key }) => key === "Escape" && isDrawn() && (setDrawer(false), toggle.focus()));
  open();
  return { element, send };
}

function greeting(agent) {
  const own = agent.page && h("a", { href: agent.page }, t("chat.ownPage"));
  return empty("chat", agent.name, agent.description || t("chat.intro"), own);
}
