// A text laid out as on a page: with pinyin, partly hidden, or with its mistakes marked.

import { h } from "../../pages/lib/dom.js";

const PIECE = /\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}\p{M}'’])+|[^]/gu;
const LETTER = /[\p{L}\p{N}]/u;
const OPENING = /[《“‘（(「]/;

/** The text's characters, words and marks. Positions count code points, as the server's do. */
export function piecesOf(text) {
  let [start, line] = [0, 0];
  return [...text.body.matchAll(PIECE)].map(([words]) => {
    while (line < text.lines.length - 1 && start >= text.lines[line + 1][0]) line += 1;
    const [from, until] = text.lines[line] ?? []; // a line's number stands outside them
    const piece = { words, start, line, letter: LETTER.test(words) && start + words.length > from && start < until, pinyin: text.pinyin[start] };
    piece.end = start += [...words].length;
    return piece;
  });
}

export const isChinese = (words) => /\p{Script=Han}/u.test(words);

/** Each word of a list, with its own language, and for an English word the meaning that follows it. */
export function wordsOf(text) {
  const characters = [...text.body];
  return text.lines.map(([start, end], at) => {
    const word = characters.slice(start, end).join("");
    const [rest] = characters.slice(end, text.lines[at + 1]?.[0]).join("").split("\n");
    const meaning = isChinese(word) ? "" : (rest.match(/\p{Script=Han}.*/u)?.[0] ?? "");
    return { start, end, word, meaning, language: isChinese(word) ? "zh" : "en" };
  });
}

/** A list's words, each kept whole, without the numbers and notes that it was saved with. */
function wordSheet(text, draw) {
  const words = wordsOf(text).map((word) => ({ ...word, drawn: [] }));
  for (const piece of piecesOf(text)) {
    const { start, end, drawn } = words[piece.line];
    if (piece.start >= start && piece.start < end) drawn.push(piece.letter ? draw(piece) : piece.words);
  }
  return h(".sheet.words", words.map(({ drawn, meaning, language }) => h("p", { lang: language }, drawn, meaning && h("small.muted", meaning))));
}

/** `draw(piece)` gives the element for a character or a word. Verse gets a row for each 句. */
export function sheet(text, draw) {
  if (text.kind === "words") return wordSheet(text, draw);
  const paragraphs = text.body.split("\n");
  const verse = text.language === "zh" && text.lines.length <= 24 && paragraphs.every((p) => p.length <= 20);
  const rows = [[]];
  let [last, opened] = [null, false];
  for (const piece of piecesOf(text)) {
    const short = last && text.lines[last.line][1] - text.lines[last.line][0] < 2;
    if (piece.words === "\n" || (verse && piece.letter && last && piece.line !== last.line && !short)) rows.push([]);
    if (piece.words === "\n") {
      last = null;
      continue;
    }
    const row = rows.at(-1);
    // A mark stays with its character, so that no row begins with a comma.
    const mark = !piece.letter && piece.words !== " ";
    const content = piece.letter ? draw(piece) : mark ? h("span.stop", piece.words) : " ";
    const joins = row.at(-1)?.append && (opened || (mark && !OPENING.test(piece.words)));
    if (joins) row.at(-1).append(content);
    else row.push(content === " " ? content : h("span.cell", content));
    opened = OPENING.test(piece.words);
    if (piece.letter) last = piece;
  }
  return h(verse ? ".sheet.verse" : ".sheet.prose", { lang: text.language === "zh" ? "zh-CN" : "en" }, rows.filter((row) => row.length).map((row) => h("p", row)));
}

export const withPinyin = (piece) => (piece.pinyin ? h("ruby", piece.words, h("rt", piece.pinyin)) : piece.words);

/** Each mistake where it was made, with what was said instead above it, and its number in the list. */
export function marked(text, errors) {
  const lost = new Map();
  const between = new Map();
  errors.forEach((error, index) => {
    const [expected, actual] = [[...error.expected], [...error.actual]];
    const paired = expected.length === actual.length && expected.every(isChinese) && error.kind !== "order";
    error.spans.forEach(([start, end], part) => {
      if (start === end) between.set(start, [...(between.get(start) ?? []), [error, index + 1]]);
      const inside = { error, number: part ? null : index + 1, start, said: paired ? actual : null };
      for (let at = start; at < end; at += 1) lost.set(at, inside);
    });
  });
  const note = ([error, number]) =>
    h("span.added", { "data-kind": error.kind, "data-number": number }, { pause: "‖", restart: "↺" }[error.kind] ?? shortened(error.actual));
  const take = (at) => (between.get(at) ?? []).splice(0).map(note);
  return sheet(text, (piece) => {
    const [before, found, after] = [take(piece.start), lost.get(piece.start), take(piece.end)];
    if (!found) return h("span", before, piece.words, after);
    const { error, said } = found;
    const number = found.number;
    found.number = null;
    const above = said ? said.shift() : number && error.kind !== "order" && shortened(error.actual);
    const mark = h("mark", { "data-kind": error.kind, "data-number": number, title: error.message }, piece.words);
    return h("span", before, above && above !== piece.words ? h("ruby", mark, h("rt.said", above)) : mark, after);
  });
}

const shortened = (words) => ([...words].length > 12 ? `${[...words].slice(0, 11).join("")}…` : words);
