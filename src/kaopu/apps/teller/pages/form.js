// The transfer as it stands in the chat, which is also the plain form. It only proposes: approval is in the chat.

import { fill, h } from "../../pages/lib/dom.js";
import { labelOf, sourceBadge } from "../../pages/lib/fields.js";
import { t } from "../../pages/lib/words.js";

const ARRIVALS = ["instant", "two_hours", "next_day"];

/** Gives `{element, show(overview, fields)}`. `send(text)` puts a message in the chat. */
export function liveForm(send) {
  const element = h("form.live-form", { onsubmit });
  const typed = new Map(); // what the user has changed here and not yet sent, which no refresh may overwrite
  let [current, drawn] = [{}, ""];

  function onsubmit(event) {
    event.preventDefault();
    const lines = [...element.elements]
      .filter(({ name, value }) => name && (typed.has(name) ? value || name === "memo" : value && !["default", "document"].includes(current[name]?.source)))
      .map(({ name, value, selectedOptions }) => `${labelOf(name)}: ${selectedOptions?.[0].text ?? value}`);
    typed.clear();
    send([t("teller.form"), ...lines].join("\n"));
  }

  function show({ payees, cards }, fields) {
    const currencies = [...new Set(cards.map(({ currency }) => currency))];
    const choices = {
      payee: payees,
      currency: currencies.map((value) => ({ value, label: value })),
      account: cards.map(({ value, label }) => ({ value, label })),
      arrival: ARRIVALS.map((value) => ({ value, label: t(`choice.${value}`) })),
    };
    const state = JSON.stringify([choices, fields]);
    if (state === drawn) return;
    [current, drawn] = [fields, state];

    function row(name) {
      const { value, source } = fields[name] ?? {};
      const given = { name, value: typed.get(name) ?? value ?? "", required: name === "payee" || name === "amount" };
      const oninput = ({ target }) => typed.set(name, target.value);
      const blank = h("option", { value: "" }, given.required ? "" : t("teller.usual"));
      const control = choices[name]
        ? h("select", { ...given, oninput }, blank, choices[name].map((c) => h("option", { value: c.value }, c.label)))
        : h("input", { ...given, oninput, autocomplete: "off", maxlength: 100 });
      return h("label.field", { "data-field": name }, h("span", labelOf(name), value != null && sourceBadge(source)), control);
    }
    fill(element, ["payee", "amount", "currency", "account", "arrival", "memo"].map(row), h("button", { type: "submit" }, t("teller.review")));
  }

  return { element, show };
}
