// A confirmation form. It is either read or edited, and only while it is read can it be approved,
// so an approval is always of the values that the server holds for this form's id.

import { fill, h, newId, single } from "../lib/dom.js";
import { fieldList, labelOf } from "../lib/fields.js";
import { asText, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { alertOf, badge, field } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { control, schemaOf } from "./controls.js";
import "./words.js";

const ENDINGS = { approve: "good", reject: "neutral", amend: "neutral", repeated: "neutral", closed: "neutral" };

/**
 * The form of a `confirm` reply. `answer(action, fields)` sends "approve", "reject" or "amend", and may throw a
 * Problem, which the form then shows.
 */
export function openForm({ form, text }, answer) {
  const titleId = newId();
  const [body, trouble] = [h(".stack.tight"), h("div")];
  const controls = h("fieldset", body);
  const schema = (name) => schemaOf(form.parameters, name);
  const title = h("h2", { id: titleId }, icon("shield"), t(form.outstanding.length ? "form.again" : "form.title"));
  const element = h(
    `section.form.open.${form.outstanding.length ? "warn" : "accent"}`,
    { "aria-labelledby": titleId, tabindex: -1 },
    h("header", title, h("span.small", t("form.until", { time: moment(form.expires_at) }))),
    h(".stack.tight", h("p.text", wording(form, text)), controls, trouble),
  );

  async function send(action, fields) {
    element.focus({ preventScroll: true }); // the button that has the focus is about to be disabled
    controls.disabled = true;
    fill(trouble);
    try {
      await answer(action, fields);
      read();
    } catch (error) {
      fill(trouble, alertOf(error));
    } finally {
      controls.disabled = false;
    }
  }

  function read() {
    const editable = Object.keys(form.fields).some((name) => schema(name).types);
    fill(trouble);
    fill(
      body,
      values(form),
      h(
        ".row",
        h("button.primary", { onclick: single(() => send("approve")) }, icon("check"), t("form.approve")),
        editable && h("button", { onclick: single(edit) }, icon("edit"), t("form.edit")),
        h("button.quiet", { onclick: single(() => send("reject")) }, t("form.reject")),
      ),
    );
  }

  function edit() {
    const names = Object.keys(form.fields).filter((name) => schema(name).types);
    const inputs = names.map((name) => ({ name, ...control(schema(name), form.fields[name].value) }));
    const leave = () => (read(), element.focus());

    function onsubmit(event) {
      event.preventDefault();
      const changes = {};
      for (const input of inputs.filter(({ changed }) => changed())) {
        try {
          changes[input.name] = input.read();
        } catch {
          input.element.setCustomValidity(t("form.json"));
          return input.element.reportValidity();
        }
      }
      return Object.keys(changes).length ? send("amend", changes) : leave();
    }

    fill(
      body,
      h(
        "form.stack.tight",
        { onsubmit, oninput: ({ target }) => target.setCustomValidity("") },
        h(
          ".inputs",
          inputs.map((input) => field(labelOf(input.name, schema(input.name)), input.element)),
        ),
        h("p.small.muted", t("form.editing")),
        h(
          ".row",
          h("button.primary", { type: "submit" }, t("form.amend")),
          h("button.quiet", { onclick: single(leave) }, t("form.discard")),
        ),
      ),
    );
    body.scrollIntoView({ block: "nearest" }); // the inputs are taller than the values were
    inputs[0].element.focus();
  }

  read();
  return element;
}

/** A form that can no longer be answered, folded away. `ending` is a key of ENDINGS. */
export function closedForm({ form, text }, ending) {
  return h(
    "details.form",
    h(
      "summary",
      icon("shield"),
      h("span.grow.clip", t("form.past", { effect: named("effect", form.effect) })),
      badge(ENDINGS[ending], t(`ending.${ending}`)),
    ),
    h(".stack.tight", h("p.text", wording(form, text)), values(form)),
  );
}

/** The fields with their sources. They are always shown, since the wording may omit a value or name another request's. */
const values = (form) => fieldList(form.fields, (name) => schemaOf(form.parameters, name));

/** The form's text, less any line that only repeats a row of its fields. */
function wording(form, text) {
  const rows = new Set(Object.entries(form.fields).map(([name, { value }]) => `  ${name}: ${asText(value)}`));
  return text
    .split("\n")
    .filter((line) => !rows.has(line))
    .join("\n");
}
