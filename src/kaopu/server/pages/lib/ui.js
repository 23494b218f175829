// The pieces that every page is made of. base.css styles them.

import { Problem } from "./api.js";
import { fill, h, newId } from "./dom.js";
import { icon } from "./icons.js";
import { t } from "./words.js";

const ICONS = { good: "done", warn: "clock", bad: "alert" };

/** `tone` is good, warn, bad, info, accent or neutral. */
export const badge = (tone, ...content) => h(`span.badge.${tone}`, content);

export const notice = (tone, ...content) => h(`.notice.${tone}`, icon(ICONS[tone] ?? "info"), h(".grow", content));

/** A Problem, announced to a screen reader. Any other error is a bug in the page, and is thrown on. */
export function alertOf(error, ...more) {
  if (!(error instanceof Problem)) throw error;
  return h("div", { role: "alert" }, notice("bad", h("span.text", error.message), more));
}

export const field = (label, control) => h("label.field", h("span", label), control);

/** A description list of `[name, value]` pairs. A pair that is falsy, or has no value, is left out. */
export function facts(pairs) {
  const given = pairs.filter((pair) => pair && pair[1] != null && pair[1] !== "");
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd.text", value)]),
  );
}

/** Each column is `[heading, cell(item), classes]`, with classes such as ".number" or ".wide-only". */
export function table(columns, items) {
  const head = h(
    "tr",
    columns.map(([heading, , classes = ""]) => h(`th${classes}`, { scope: "col" }, heading)),
  );
  const row = (item) =>
    h(
      "tr",
      columns.map(([, cell, classes = ""]) => h(`td${classes}`, cell(item))),
    );
  return h("table", h("thead", head), h("tbody", items.map(row)));
}

export function empty(iconName, title, text, ...more) {
  return h(".blank", icon(iconName), h("h2", title), text && h("p", text), more);
}

export const loading = () => h(".blank", { role: "status" }, h(".spinner"), t("loading"));

const latest = new WeakMap();

/** Fill `place` with what `render()` resolves to, or with its Problem and a way to retry. The last call wins. */
export async function show(place, render) {
  const mine = Symbol();
  const put = (content) => latest.get(place) === mine && fill(place, content);
  latest.set(place, mine);
  const slow = setTimeout(() => put(loading()), place.firstChild ? 250 : 0); // a quick answer needs no spinner
  try {
    put(await render());
  } catch (error) {
    const again = error.status !== 404 && h("button", { onclick: () => show(place, render) }, t("retry"));
    put(h("div", { role: "alert" }, empty("alert", t("failed"), error.message, again)));
    if (!(error instanceof Problem)) throw error;
  } finally {
    clearTimeout(slow);
  }
}

/** Ask before something that is hard to undo. Resolves to whether the answer was `action`. */
export function confirmed(title, text, action) {
  const id = newId();
  const buttons = [
    h("button", { type: "submit" }, t("cancel")),
    h("button.danger", { type: "submit", value: "yes" }, action),
  ];
  const form = h("form.stack", { method: "dialog" }, h("h2", { id }, title), h("p.text", text), h(".row", buttons));
  const dialog = document.body.appendChild(h("dialog", { "aria-labelledby": id }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
