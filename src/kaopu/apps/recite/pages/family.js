// The parent's screen: children, their data, and the family's own texts.

import { path, ROOT } from "../../pages/lib/api.js";
import { fill, h } from "../../pages/lib/dom.js";
import { link } from "../../pages/lib/place.js";
import { confirmed, field, notice } from "../../pages/lib/ui.js";
import { language, switchLanguage, t } from "../../pages/lib/words.js";
import { acting, API, drop, load, loadFamily, nameOf, picture, refresh, section, send, state, textRoute } from "./shared.js";

const LISTED = 30;

export async function familyScreen() {
  const { me, children } = state.family;
  const own = h("div");
  const listOwn = async () => {
    const { items } = await load("texts", { pupil_id: me.id });
    fill(own, ownTexts(items.filter((text) => text.id.startsWith("text-")), listOwn));
  };
  await listOwn();
  return h(
    ".stack",
    section(t("children"), children.map(childCard), newChild()),
    section(t("addTexts"), newText(listOwn), importer(listOwn), own),
    section(t("settings"), settings()),
  );
}

function childCard(child) {
  const said = h("div", { role: "status" });
  const route = path`pupils/${child.id}`;
  const marks = [...new Set([0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1, child.pass_mark])].sort();
  const setMark = acting(said, async ({ target }) => {
    await send(route, { pass_mark: +target.value });
    await loadFamily();
    fill(said, notice("good", t("saved")));
  });
  const share = acting(said, async () => {
    const address = new URL((await send(`${route}/link`)).link, ROOT).href;
    fill(said, field(t("linkHint", { name: child.name }), h("input", { readonly: true, value: address, onfocus: ({ target }) => target.select() })));
  });
  const unshare = acting(said, async () => {
    await drop(`${route}/link`);
    fill(said, notice("good", t("unlinked", { name: child.name })));
  });
  const erase = acting(said, async () => {
    if (!(await confirmed(t("erase.title", { name: child.name }), t("erase.text"), t("erase")))) return;
    await drop(route);
    await loadFamily();
    refresh();
  });
  const options = marks.map((mark) => h("option", { value: mark }, `${Math.round(mark * 100)}%`));
  return h(
    ".card.stack.tight",
    h(".row", h("h3.grow", nameOf(child)), h("label.row.muted", t("passMark"), h("select", { value: child.pass_mark, onchange: setMark }, options))),
    h(".row", h("button.chip", { onclick: share }, t("link")), h("button.chip", { onclick: unshare }, t("unlink")), h("a.button.chip", { href: new URL(`${API}${route}/export`, ROOT), download: true }, t("export")), h("button.chip.danger", { onclick: erase }, t("erase"))),
    said,
  );
}

function newChild() {
  const [name, problem] = [h("input.grow", { required: true, maxlength: 40, placeholder: t("childName"), "aria-label": t("childName") }), h("div")];
  const add = acting(problem, async () => {
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (!state.family.children.length) await send("family", { timezone }).catch(() => {}); // the default will do
    await loadFamily((await send("pupils", { name: name.value.trim() })).id);
    refresh();
  });
  return h("form.stack.tight", { onsubmit: add }, h(".row", name, h("button.primary", { type: "submit" }, t("addChild"))), problem);
}

function newText(added) {
  const [title, body, said] = [h("input", { maxlength: 200 }), h("textarea", { rows: 4, required: true }), h("div", { role: "status" })];
  const words = h("input", { type: "checkbox" });
  const add = acting(said, async ({ target }) => {
    const text = await send("texts", { title: title.value, body: body.value, kind: words.checked ? "words" : "text" });
    target.reset();
    fill(said, notice("good", t("added", { title: text.title })));
    await added();
  });
  return h("form.card.stack.tight", { onsubmit: add }, field(t("title"), title), field(t("body"), body), h("label.row", words, t("isWords")), h("button.primary", { type: "submit" }, t("add")), said);
}

function importer(added) {
  const said = h("div", { role: "status" });
  const chosen = acting(said, async ({ target }) => {
    const [file] = target.files;
    if (!file) return;
    // As plain bytes: a JSON file may be in any encoding.
    const body = new Blob([await file.arrayBuffer()]);
    target.value = "";
    const { items, skipped } = await send("texts/import", body, { query: { filename: file.name, language } });
    fill(said, notice(skipped.length ? "warn" : "good", t("imported", { n: items.length }), skipped.slice(0, 10).map((why) => h("p", why))));
    await added();
  });
  return h(".stack.tight", h("label.button.wide", picture("upload"), t("import"), h("input.unseen", { type: "file", onchange: chosen })), h("p.muted.small", t("importHint")), said);
}

function ownTexts(texts, changed) {
  const problem = h("div");
  const row = (text) => {
    const remove = acting(problem, async () => {
      if (!(await confirmed(t("delete.title", { title: text.title }), t("delete.text"), t("delete")))) return;
      await drop(textRoute(text.id));
      await changed();
    });
    return h("li.entry", h("a.grow.clip", { href: link(["text", text.id]) }, text.title), h("button.quiet", { "aria-label": `${t("delete")} ${text.title}`, onclick: remove }, picture("close")));
  };
  const list = h("ul.plain.list", texts.slice(0, LISTED).map(row));
  const rest = ({ target }) => {
    list.append(...texts.slice(LISTED).map(row));
    target.remove();
  };
  return texts.length > 0 && h(".stack.tight", list, texts.length > LISTED && h("button.quiet", { onclick: rest }, t("showAll", { n: texts.length })), problem);
}

function settings() {
  const said = h("div", { role: "status" });
  const { timezone } = state.family.me;
  const zones = [...new Set([timezone, ...Intl.supportedValuesOf("timeZone")])];
  const save = acting(said, async ({ target }) => {
    await send("family", { timezone: target.value });
    await loadFamily();
    fill(said, notice("good", t("saved")));
  });
  return h(".card.stack.tight", field(t("timezone"), h("select", { value: timezone, onchange: save }, zones.map((zone) => h("option", zone)))), said, h("button", { onclick: switchLanguage }, t("otherLanguage")));
}
