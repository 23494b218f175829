// An effect's values as people read them. A page words its own with `field.NAME` and `choice.VALUE` entries.

import { h } from "./dom.js";
import { asText } from "./format.js";
import { badge } from "./ui.js";
import { addWords, has, named, t } from "./words.js";

// A value that the user did not give deserves a second look, and most of all one that the model worked out.
const TONES = { said: "good", earlier: "good", edited: "info", document: "warn", remembered: "warn", inferred: "bad" };

export function labelOf(name, schema = {}) {
  if (schema.title) return schema.title;
  return has(`field.${name}`)
    ? t(`field.${name}`)
    : name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}

/** Characters that could hide or reorder what a value says are spelled out. */
export function valueText(value, schema = {}) {
  if (value == null || value === "") return "–";
  if (typeof value === "boolean") return t(value ? "yes" : "no");
  const text = schema.enum ? named("choice", asText(value)) : asText(value, 2);
  return String(text).replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** `voice` is "source" to speak to the user, or "origin" to speak of them. */
export const sourceBadge = (source, voice = "source") => badge(TONES[source] ?? "neutral", named(voice, source));

/** `fields` is `{NAME: {value, source}}`. */
export function fieldList(fields, schemaOf = () => ({}), voice = "source") {
  const rows = Object.entries(fields).map(([name, { value, source }]) =>
    h(
      "div",
      { "data-field": name },
      h("dt", labelOf(name, schemaOf(name))),
      h("dd.text", valueText(value, schemaOf(name))),
      h("dd", sourceBadge(source, voice)),
    ),
  );
  return h("dl.values", rows);
}

addWords({
  "source.said": ["You said", "你说的"],
  "source.earlier": ["You said earlier", "你之前说的"],
  "source.edited": ["You edited", "你改的"],
  "source.default": ["Default", "默认值"],
  "source.inferred": ["Inferred by the AI", "AI 推断的"],
  "source.document": ["From a document", "来自文件"],
  "source.looked_up": ["From a lookup", "查询所得"],
  "source.remembered": ["Remembered", "记忆中的"],
  "source.instructed": ["Set by the service", "服务设定"],
  "origin.said": ["User said", "用户所说"],
  "origin.earlier": ["User said earlier", "用户之前所说"],
  "origin.edited": ["User edited", "用户修改"],
  "origin.default": ["Default", "默认值"],
  "origin.inferred": ["Inferred by the AI", "AI 推断的"],
  "origin.document": ["From a document", "来自文件"],
  "origin.looked_up": ["From a lookup", "查询所得"],
  "origin.remembered": ["Remembered", "记忆中的"],
  "origin.instructed": ["Set by the service", "服务设定"],
  // Names that many agents' parameters have.
  "field.account": ["Account", "账户"],
  "field.address": ["Address", "地址"],
  "field.amount": ["Amount", "金额"],
  "field.city": ["City", "城市"],
  "field.currency": ["Currency", "币种"],
  "field.date": ["Date", "日期"],
  "field.email": ["Email", "邮箱"],
  "field.arrival": ["Arrival", "到账方式"],
  "field.memo": ["Memo", "备注"],
  "field.name": ["Name", "名称"],
  "field.note": ["Note", "备注"],
  "field.payee": ["Payee", "收款人"],
  "field.phone": ["Phone", "电话"],
  "field.price": ["Price", "价格"],
  "field.quantity": ["Quantity", "数量"],
  "field.reason": ["Reason", "原因"],
  "field.subject": ["Subject", "主题"],
  "field.time": ["Time", "时间"],
  "field.title": ["Title", "标题"],
});
