// One text: study it, practise it with more and more hidden, and hand it in.

import { fill, h } from "../../pages/lib/dom.js";
import { link } from "../../pages/lib/place.js";
import { field } from "../../pages/lib/ui.js";
import { t } from "../../pages/lib/words.js";
import { attemptStep } from "./attempt.js";
import { canSpeak, load, nameOf, picture, segments, speak, state, textRoute } from "./shared.js";
import { sheet, withPinyin, wordsOf } from "./sheet.js";

const LONG = 8; // 句, above which a passage can be chosen
const LEVELS = 4;

export async function textScreen([id, step = "study"]) {
  const text = await load(textRoute(id));
  const steps = text.kind === "words" ? ["study", "dictation"] : ["study", "practise", "spoken", "written", "reading"];
  const to = (name) => link(["text", text.id, name]);
  const content = step === "practise" ? practise(text, to) : steps.includes(step) && step !== "study" ? attemptStep(text, step, to) : study(text, to);
  return h(
    ".stack.lesson",
    h(
      "header.heading",
      h("a.button.quiet", { href: link(["today"]), "aria-label": t("back") }, picture("back")),
      h(".grow", h("h1", text.title), h("p.muted", [text.dynasty, text.author].filter(Boolean).join(" · "))),
      state.family.children.length > 1 && h("span.reciter.clip.muted.small", nameOf(state.pupil)),
    ),
    segments(step, steps.map((name) => [name, t(`step.${name}`), to(name)])),
    content,
  );
}

function study(text, to) {
  const page = sheet(text, withPinyin);
  const toggle = (event) => event.currentTarget.setAttribute("aria-pressed", !page.classList.toggle("bare"));
  const [whole, chosen] = text.id.split(":");
  const words = text.kind === "words";
  const picker = !chosen && !words && text.lines.length > LONG && passagePicker(text);
  const listed = words ? wordsOf(text) : [{ word: text.body, language: text.language }];
  const read = () => speak(listed.map(({ word }) => word).join(", "), listed[0]?.language);
  return [
    picker,
    page,
    h(
      ".row.centre",
      listed.some(({ language }) => language === "zh") && h("button.chip", { "aria-pressed": true, onclick: toggle }, t("pinyin")),
      canSpeak && h("button.chip", { onclick: read }, picture("sound"), t("listen")),
      chosen && h("a.button.chip", { href: link(["text", whole]) }, t("wholeText")),
    ),
    text.meaning && h(".card", h("h2", t("meaning")), h("p.text", text.meaning)),
    h(".actions", h("a.button.go", { href: to(words ? "dictation" : "practise") }, t(words ? "startDictation" : "toPractise"))),
  ];
}

function passagePicker(text) {
  const characters = [...text.body];
  const options = () => text.lines.map(([start, end], at) => h("option", { value: at + 1 }, `${at + 1}. ${characters.slice(start, end).join("").slice(0, 24)}`));
  const [from, until] = [h("select", { value: 1 }, options()), h("select", { value: Math.min(4, text.lines.length) }, options())];
  const go = () => {
    const [first, last] = [+from.value, +until.value].sort((a, b) => a - b);
    location.hash = link(["text", `${text.id}:${first}-${last}`]);
  };
  return h("details.card", h("summary", t("choosePassage")), h(".stack.tight", field(t("from"), from), field(t("until"), until), h("button", { onclick: go }, t("learnPassage"))));
}

/** The level from which a character is hidden. It depends only on its place, so each level hides all that the last did. */
function hiddenFrom(place, line) {
  if (place === 0) return LEVELS;
  return (place + line) % 3 === 0 ? 1 : (place + line) % 3 === 1 ? 2 : 3;
}

function practise(text, to) {
  const place = h(".stack");
  const draw = (level) => {
    let [line, position] = [-1, 0];
    const page = sheet(text, (piece) => {
      [line, position] = [piece.line, piece.line === line ? position + 1 : 0];
      if (hiddenFrom(position, line) > level) return h("span.shown", piece.words);
      const peek = (event) => event.currentTarget.setAttribute("aria-pressed", event.currentTarget.ariaPressed !== "true");
      return h("button.covered", { "aria-pressed": false, onclick: peek }, piece.words);
    });
    const levels = Array.from({ length: LEVELS }, (_, n) => h("button.chip", { "aria-pressed": n + 1 === level, onclick: () => draw(n + 1) }, t(`level.${n + 1}`)));
    const onward = level < LEVELS ? h("button.go", { onclick: () => draw(level + 1) }, t("hideMore")) : h("a.button.go", { href: to("spoken") }, t("toRecite"));
    fill(place, page, h(".row.centre", levels), h("p.muted.centre", t("peekHint")), h(".actions", onward));
  };
  draw(1);
  return place;
}
