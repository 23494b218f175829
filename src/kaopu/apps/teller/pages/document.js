// A document beside the form. It proposes values; the server takes them from its own reading, not from this page.

import { get, path, post, Problem } from "../../pages/lib/api.js";
import { fill, h, svg } from "../../pages/lib/dom.js";
import { valueText } from "../../pages/lib/fields.js";
import { icon } from "../../pages/lib/icons.js";
import { alertOf, badge, notice } from "../../pages/lib/ui.js";
import { addWords, language, t } from "../../pages/lib/words.js";

const ROUTE = "api/agents/teller/documents";
const MOST_BYTES = 25 * 2 ** 20;
const LISTED = "number date seller buyer party_a party_b consignor consignee country payee account bank currency total paid due".split(" ");
// The form's controls, and the attribute of the bill that each comes from.
const ORIGINS = { payee: "payee", amount: "amount", currency: "currency", memo: "number" };

/**
 * Gives `{picker, viewer, refresh(), over(fields), mark(text)}`.
 * `changed()` is called when a document comes or goes, and `send(text)` puts a message in the chat.
 */
export function documentView({ changed, send }) {
  const input = h("input.unseen", { type: "file", onchange: () => (take(input.files[0]), (input.value = "")) });
  const status = h("div", { role: "status" });
  const picker = h(".stack.tight", h("label.drop", input, icon("upload"), t("doc.choose")), status);
  const [notes, list, sheets] = [h(".stack.tight.doc-notes"), h(".doc-fields"), h(".doc-pages", { tabindex: 0, "aria-label": t("doc.pages"), role: "group" })];
  const viewer = h("section.card.doc", { hidden: true, "aria-label": t("doc.title") });
  let [read, chosen, upload, inChat] = [null, null, null, false];

  async function take(file) {
    if (!file) return;
    upload?.abort();
    const { signal } = (upload = new AbortController());
    fill(status, h(".row.muted", h(".spinner"), t("doc.reading")));
    try {
      if (file.size > MOST_BYTES) throw new Problem({ code: "document_too_large", detail: t("doc.tooLarge") });
      show(await post(ROUTE, new Blob([file]), { query: { language }, signal }));
    } catch (error) {
      if (!signal.aborted) fill(status, alertOf(error));
    }
  }

  function pasteText(event) {
    const text = event.clipboardData.getData("text");
    if (text.trim() && !event.clipboardData.files.length) take(new Blob([text]));
  }

  function show(next) {
    [read, chosen] = [next && { ...next, sent: false }, null];
    viewer.hidden = !read;
    fill(status);
    if (read) {
      const close = h("button.quiet", { "aria-label": t("doc.close"), onclick: () => show(null) }, icon("close"));
      fill(sheets, read.pages.map(sheet)).hidden = !read.pages.length;
      sheets.style.aspectRatio = read.pages[0]?.width / read.pages[0]?.height;
      fill(viewer, h(".row", h("h2.grow", t(`doc.kind.${read.kind}`)), close), notes, sheets, list);
    }
    draw();
    changed();
  }

  function sheet({ number, width, height, picture, words }) {
    const word = ([text, left, top, right, bottom]) =>
      svg("text", { x: left, y: bottom - 0.15 * (bottom - top), "font-size": 0.9 * (bottom - top), textLength: right - left, lengthAdjust: "spacingAndGlyphs" }, text);
    const face = picture
      ? Object.assign(h("img", { alt: t("doc.page", { number }) }), { src: picture })
      : svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": t("doc.page", { number }) }, words.map(word));
    face.style.aspectRatio = width / height;
    const boxes = LISTED.filter((name) => read.fields[name]?.page === number).map((name) => {
      const [left, top, right, bottom] = read.fields[name].box.map((share) => 100 * share);
      const style = { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` };
      return h(".doc-box", { "data-name": name, style, onclick: () => toggle(name) });
    });
    return h(".doc-page", face, boxes);
  }

  function reasons(name) {
    const own = Object.keys(read.names).find((key) => read.names[key] === name);
    return own ? (read.standing.doubts[own] ?? []) : read.fields[name].reasons;
  }

  function draw() {
    const { notes: said = [], doubts = {}, transfer = {}, payee_saved, can_save_payee } = read?.standing ?? {};
    document.body.dataset.doubts = Object.keys(transfer).filter((name) => doubts[ORIGINS[name]] || (name === "payee" && doubts.account)).join(" ");
    if (!read) return;
    const save = can_save_payee && h("button", { onclick: () => send(reference(t("doc.addPayee"))) }, t("doc.addPayee"));
    fill(notes, said.map((note) => notice("bad", h("span.text", note))), !payee_saved && transfer.amount && notice("info", h(".row", h("span.grow", t("doc.unsaved")), save)));
    const row = (name) => {
      const why = reasons(name);
      const parts = [h("span.muted", t(`doc.field.${name}`)), h("span.text", valueText(read.fields[name].value))];
      const doubt = why.length > 0 && [badge("warn", t("doc.check")), h("span.small.why", why.join(" "))];
      return h(`button.doc-field${doubt ? ".doubtful" : ""}`, { "data-name": name, onclick: () => toggle(name) }, parts, doubt);
    };
    const listed = LISTED.filter((name) => read.fields[name] && (read.fields[name].value != null || reasons(name).length));
    fill(list, listed.toSorted((a, b) => !reasons(a).length - !reasons(b).length).map(row));
    for (const box of sheets.querySelectorAll(".doc-box")) box.classList.toggle("doubtful", reasons(box.dataset.name).length > 0);
    choose(chosen);
  }

  const toggle = (name) => choose(name === chosen ? null : name);

  /** Marks the field, and enlarges its place until the digits can be checked. Only the pages move. */
  function choose(name) {
    chosen = name;
    for (const button of list.children) button.setAttribute("aria-pressed", button.dataset.name === name);
    for (const box of sheets.querySelectorAll(".doc-box")) box.classList.toggle("chosen", box.dataset.name === name);
    sheets.style.setProperty("--zoom", 1);
    const box = sheets.querySelector(".chosen");
    if (!box?.offsetHeight) return;
    const zoom = Math.min(20 / box.offsetHeight, (0.8 * sheets.clientWidth) / box.offsetWidth, 2.5);
    sheets.style.setProperty("--zoom", Math.max(zoom, 1));
    const [at, frame] = [box, sheets].map((element) => element.getBoundingClientRect());
    const off = (start, size) => at[start] + at[size] / 2 - frame[start] - frame[size] / 2;
    sheets.scrollBy({ left: off("left", "width"), top: off("top", "height") });
  }

  const reference = (text) => `${text}\n${t("doc.title")}: ${read.standing.id}`;

  addEventListener("focusin", ({ target }) => {
    if (read && target.closest?.(".live-form")) choose(read.names[ORIGINS[target.name]] ?? null);
  });
  addEventListener("paste", (event) => {
    // Copied text may come with a picture of itself, which is not what someone in a text box wants.
    const { files, types } = event.clipboardData;
    if (!event.target.matches?.("input:not([type=file]), textarea")) {
      if (!files.length) return pasteText(event);
    } else if (!files.length || types.includes("text/plain")) return;
    event.preventDefault();
    take(files[0]);
  });
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => event.dataTransfer.files.length && (event.preventDefault(), take(event.dataTransfer.files[0])));

  return {
    picker,
    viewer,

    /** Compare it again with the payees and payments. */
    async refresh() {
      const mine = read;
      const standing = mine && (await get(ROUTE + path`/${mine.standing.id}`, { language }));
      if (mine && mine === read && JSON.stringify(standing) !== JSON.stringify(read.standing)) (read.standing = standing), draw();
    },

    /** The chat's open form, with the document's values wherever the user has given none. */
    over(fields) {
      inChat = Boolean(read?.sent && fields.payee);
      if (!read || inChat) return fields;
      const own = Object.entries(fields).filter(([, { source, value }]) => value != null && ["said", "edited"].includes(source));
      const proposed = Object.entries(read.standing.transfer).map(([name, value]) => [name, { value, source: "document" }]);
      return Object.fromEntries([...proposed, ...own]);
    },

    /** The plain form's message. Once the document's form is open in the chat, it is only a correction to that. */
    mark(text) {
      if (inChat) return text.includes("\n") ? text : "";
      if (read) read.sent = true;
      return read ? reference(text) : text;
    },
  };
}

addWords({
  "source.document": ["Document", "来自单据"],
  "doc.title": ["Document", "单据"],
  "doc.choose": ["Choose, drop or paste a document", "选择、拖入或粘贴发票、合同"],
  "doc.reading": ["Reading it…", "正在识别…"],
  "doc.tooLarge": ["The file is over 25 MB. Split it, or make it smaller.", "文件超过 25 MB，请拆分或压缩。"],
  "doc.close": ["Put the document away", "收起单据"],
  "doc.pages": ["The document's pages", "单据页面"],
  "doc.page": ["Page {number}", "第 {number} 页"],
  "doc.check": ["Check", "请核对"],
  "doc.unsaved": ["Its payee is not among your saved ones.", "单据上的收款方不在您的收款人中。"],
  "doc.addPayee": ["Add a payee", "添加收款人"],
  "doc.kind.invoice": ["Invoice", "发票"],
  "doc.kind.credit_note": ["Credit note", "红字发票"],
  "doc.kind.contract": ["Contract", "合同"],
  "doc.kind.declaration": ["Customs declaration", "报关单"],
  "doc.kind.unknown": ["Document", "单据"],
  "doc.field.number": ["Number", "号码"],
  "doc.field.date": ["Date", "日期"],
  "doc.field.seller": ["Seller", "销售方"],
  "doc.field.buyer": ["Buyer", "购买方"],
  "doc.field.party_a": ["Party A", "甲方"],
  "doc.field.party_b": ["Party B", "乙方"],
  "doc.field.consignor": ["Consignor", "发货人"],
  "doc.field.consignee": ["Consignee", "收货人"],
  "doc.field.country": ["Country", "贸易国"],
  "doc.field.payee": ["Payee", "收款方"],
  "doc.field.account": ["Account", "收款账号"],
  "doc.field.bank": ["Bank", "开户行"],
  "doc.field.currency": ["Currency", "币种"],
  "doc.field.total": ["Total", "合计"],
  "doc.field.paid": ["Paid", "已付"],
  "doc.field.due": ["Due", "应付"],
});
