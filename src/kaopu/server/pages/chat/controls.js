// A control for each value of a form, chosen by its JSON Schema. The server is what validates.

import { parse } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { valueText } from "../lib/fields.js";
import { asText } from "../lib/format.js";

/** One parameter's schema, with references followed and alternatives merged: `types`, and `enum` if that is all. */
export function schemaOf(parameters, name) {
  const own = parameters?.properties?.[name];
  if (!own) return {};
  const resolved = (schema) => ({ ...parameters.$defs?.[schema.$ref?.split("/").pop()], ...schema });
  const options = (own.anyOf ?? own.oneOf ?? [own]).map(resolved);
  const choices = options.map((o) => o.enum ?? ("const" in o ? [o.const] : o.type === "null" ? [null] : undefined));
  return {
    title: own.title,
    types: options.flatMap((option) => option.type ?? []),
    format: options.find((option) => option.format)?.format,
    enum: choices.every(Boolean) ? choices.flat() : undefined,
  };
}

/** `{element, changed(), read()}`. `read` throws a SyntaxError for JSON that does not parse. */
export function control(schema, value) {
  const [element, read] = build(schema, value);
  const state = () => `${element.checked} ${element.value}`;
  const first = state();
  return { element, read, changed: () => state() !== first };
}

function build({ types, format, enum: listed }, value) {
  const only = (...kinds) =>
    types.some((type) => kinds.includes(type)) && types.every((type) => [...kinds, "null"].includes(type));
  listed ??= only("boolean") ? [true, false, ...(types.includes("null") ? [null] : [])] : undefined;
  if (listed) {
    const options = listed.map((choice, index) => h("option", { value: index }, valueText(choice, { enum: listed })));
    const select = h("select", { value: listed.indexOf(value) }, options);
    return [select, () => listed[select.value]];
  }

  const structured = only("object", "array") || (value !== null && typeof value === "object");
  const numeric = only("integer", "number") || typeof value === "number";
  const text = value == null ? "" : asText(value, 2);
  const element =
    structured || text.includes("\n") || text.length > 60
      ? h(structured ? "textarea.mono" : "textarea", { rows: Math.min(10, text.split("\n").length + 2), value: text })
      : h("input", { type: format === "date" ? "date" : "text", autocomplete: "off", value: text });

  function read() {
    const typed = element.value;
    if (!typed.trim() && types.includes("null")) return null;
    if (structured) return parse(typed);
    // Anything else goes as text, so that no digit is lost, and a mistake gets the server's own message.
    const digits = typed.normalize("NFKC").trim();
    return numeric && String(Number(digits)) === digits && Number.isFinite(Number(digits)) ? Number(digits) : typed;
  }
  return [element, read];
}
