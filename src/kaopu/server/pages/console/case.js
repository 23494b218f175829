// One effect that waits for an operator, and the form that decides or settles it.

import { get, parse, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { fieldList } from "../lib/fields.js";
import { number, time } from "../lib/format.js";
import { link } from "../lib/place.js";
import { alertOf, facts, field, notice } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { back, mark, panel } from "./parts.js";

export async function caseView(id, recount, apps) {
  const route = path`api/reviews/${id}`;
  const [heading, details, decision] = [h(".heading"), h(".stack"), h("div")];
  const result = h("div", { role: "status", tabindex: -1 });
  let shown = {};

  async function load() {
    const item = await get(route);
    const panels = await Promise.all(apps.map((app) => app.aboutCase?.(item).catch(alertOf)));
    fill(
      heading,
      h("h1.grow", item.label || item.effect),
      item.attention ? mark("attention", item.attention) : mark("effect", item.status),
    );
    fill(details, panels, detailsOf(item));
    // A half-written reason is kept for as long as it is about the same thing.
    if (item.attention !== shown.attention || item.round !== shown.round)
      fill(
        decision,
        item.attention ? decisionForm(item, act) : panel(t("case.decision"), h("p.muted", t("case.closed"))),
      );
    shown = item;
  }

  async function act(suffix, body) {
    try {
      const { attention, status, text } = await post(route + suffix, body);
      const outcome = attention
        ? t("case.still")
        : t(body ? "case.recorded" : "case.found", { status: named("effect", status) });
      fill(
        result,
        notice(attention ? "warn" : "good", outcome, text && !attention && h("p.small.text", t("case.told", { text }))),
      );
    } catch (error) {
      fill(result, alertOf(error));
    }
    await load().catch((error) => fill(result, alertOf(error)));
    result.focus();
    recount();
  }

  await load();
  return h(".stack", h("header.stack.tight", back("queues"), heading), result, h(".columns", details, decision));
}

function detailsOf(item) {
  return [
    panel(t("case.values"), Object.keys(item.fields).length > 0 && fieldList(item.fields, undefined, "origin")),
    panel(
      t("case.record"),
      facts([
        [t(item.attention === "review" ? "case.held" : "case.heard"), item.note],
        [t("kind.effect"), h("code", item.effect)],
        [t("status"), mark("effect", item.status)],
        [t("case.sends"), number(item.sends)],
        [t("user_id"), h("a", { href: link(["runs"], { user_id: item.user_id }) }, item.user_id)],
        [t("updated"), time(item.updated_at)],
        [t("case.key"), h("code", item.id)],
        [t("trace"), h("a", { href: link(["runs"], { q: item.trace_id, chat_id: item.chat_id }) }, t("case.run"))],
      ]),
    ),
  ];
}

function decisionForm({ attention, round }, act) {
  const held = attention === "review";
  const reason = h("textarea", { rows: 3, required: true, maxlength: 10_000 });
  const returned = h("textarea.mono", { rows: 2 });
  const extra = h("div", { hidden: true }, field(t("case.result"), returned));
  // Neither is chosen at first, so that no slip of the hand decides.
  const choice = (value) =>
    h(
      "label.choice",
      h("input", {
        type: "radio",
        name: "decision",
        value,
        required: true,
        onchange: () => (extra.hidden = value !== "happened"),
      }),
      h("span", h("strong", t(`decide.${value}`)), h("span.small.muted", t(`decide.${value}.means`))),
    );

  async function busy(suffix, body) {
    controls.disabled = true;
    await act(suffix, body);
    controls.disabled = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    const result = extra.hidden ? null : valueOf(returned.value.trim());
    busy("", { decision: new FormData(event.target).get("decision"), reason: reason.value, result, round });
  }

  const controls = h(
    "fieldset.stack",
    !held && h("div", h("button", { onclick: () => busy("/lookup") }, t("case.lookUp"))),
    h(
      ".stack.tight",
      { role: "radiogroup", "aria-label": t("case.decision") },
      (held ? ["allow", "deny"] : ["happened", "not_happened"]).map(choice),
    ),
    extra,
    h(".stack.tight", field(t("case.reason"), reason), h("p.small.muted", t("case.reason.kept"))),
    h("div", h("button.primary", { type: "submit" }, t("case.submit"))),
  );
  return panel(t("case.decision"), [
    h("p.muted", t(`attention.${attention}.means`)),
    h("form", { onsubmit }, controls),
  ]);
}

/** JSON if it is JSON, and otherwise the text itself. */
function valueOf(text) {
  try {
    return parse(text || "null");
  } catch {
    return text;
  }
}
