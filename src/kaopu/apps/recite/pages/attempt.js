// Reciting, writing out, reading aloud and dictation, and the result of each.

import { randomId } from "../../pages/lib/api.js";
import { fill, h } from "../../pages/lib/dom.js";
import { link } from "../../pages/lib/place.js";
import { notice } from "../../pages/lib/ui.js";
import { language, t } from "../../pages/lib/words.js";
import { recorder } from "./recorder.js";
import { acting, dayName, percent, picture, section, send, speak, state } from "./shared.js";
import { marked, sheet, withPinyin, wordsOf } from "./sheet.js";

export function attemptStep(text, mode, to) {
  const [place, problem] = [h(".stack"), h("div", { role: "status" })];
  let [key, sent] = [];

  async function handIn(said) {
    // Sent again after a lost connection, the same attempt has the same key, and counts once.
    if (sent !== JSON.stringify(said)) [key, sent] = [randomId(), JSON.stringify(said)];
    const body = { pupil_id: state.pupil.id, content_id: text.id, mode, review: "if_due", language, ...said };
    const result = await send("run", body, { key });
    sent = null;
    if (result.status !== "graded") return fill(problem, notice("info", result.encouragement));
    scrollTo(0, 0);
    return fill(place, outcome(text, result, said.text, begin, to));
  }

  function begin() {
    fill(problem);
    fill(place, (mode === "dictation" ? dictation : recitation)(text, mode, problem, handIn));
  }

  begin();
  return place;
}

const PLAIN = { autocomplete: "off", autocorrect: "off", autocapitalize: "off", spellcheck: "false" };

function recitation(text, mode, problem, handIn) {
  const box = h("textarea.answer", { rows: mode === "reading" ? 3 : 7, "aria-label": t("yourAnswer"), placeholder: t(`placeholder.${mode}`), ...PLAIN });
  const form = h("form.stack", { onsubmit: acting(problem, () => handIn({ text: box.value })) }, box, h(".actions", h("button.go", { type: "submit" }, t("check"))));
  const hears = mode !== "written" && state.speech;
  return [
    mode === "reading" ? sheet(text, withPinyin) : h("p.prompt", t(text.due ? "prompt.review" : `prompt.${mode}`, { n: text.lines.length })),
    hears && recorder(text.language, problem, handIn),
    problem,
    hears ? h("details.typing", h("summary", t("typeInstead")), form) : form,
  ];
}

function dictation(text, _, problem, handIn) {
  const boxes = [];
  const rows = wordsOf(text).map(({ start, end, word, meaning, language }, at) => {
    const hint = h("span.muted");
    // A phone with no voice shows the pinyin or the meaning, as a worksheet would.
    const silent = () => fill(hint, text.pinyin.slice(start, end).join(" ").trim() || meaning || t("noVoice"));
    const say = () => speak(word, language, silent);
    const onward = (event) => {
      if (event.key !== "Enter" || event.isComposing || !boxes[at + 1]) return;
      event.preventDefault();
      boxes[at + 1].focus();
    };
    boxes.push(h("input", { "aria-label": t("nthWord", { n: at + 1 }), enterkeyhint: "next", onfocus: say, onkeydown: onward, ...PLAIN }));
    return h("li", h("button", { "aria-label": t("sayWord", { n: at + 1 }), onclick: say }, picture("sound"), at + 1), h(".grow", boxes[at], hint));
  });
  const written = () => handIn({ text: boxes.map((box) => box.value).join("\n") });
  return h("form.stack", { onsubmit: acting(problem, written) }, h("p.prompt", t("prompt.dictation")), h("ol.plain.dictation", rows), problem, h(".actions", h("button.go", { type: "submit" }, t("check"))));
}

function outcome(text, result, said, again, to) {
  const { errors, fluency, passed } = result;
  const stars = !passed ? 0 : result.accuracy === 1 ? 3 : result.accuracy >= 0.93 ? 2 : 1;
  const listed = (error, at) =>
    h("li", h("span.count", at + 1), h(".grow", h("p.text", error.message), h("p.muted.small", error.position, error.label && ` · ${error.label}`, error.times > 1 && ` · ${t("times", { n: error.times })}`)));
  const retry = h(passed ? "button.second" : "button.go", { onclick: again }, t("again"));
  return [
    h(
      `.score.${passed ? "good" : "warn"}`,
      { role: "status" },
      h(".ring", { style: { "--share": result.accuracy } }, h("b", percent(result.accuracy))),
      h(".grow", h("h2", t(passed ? "passed" : "notYet"), h("span.stars", Array.from({ length: stars }, () => picture("star")))), h("p", result.encouragement)),
    ),
    fluency && h("dl.figures", figure("completeness", percent(fluency.completeness)), figure(`pace.${text.language}`, fluency.pace, fluency.speed && t(`speed.${fluency.speed}`)), figure("pauses", fluency.pauses), figure("restarts", fluency.restarts)),
    marked(text, errors),
    errors.length > 0 && h("ol.plain.list.mistakes", errors.map(listed)),
    result.memory_tips.length > 0 && h(".card.tips", section(t("tips"), h("ul", result.memory_tips.map((tip) => h("li.text", tip))))),
    result.next_review && h("p.muted.centre", picture("clock"), " ", t("nextReview", { day: dayName(result.next_review) })),
    ["spoken", "reading"].includes(result.mode) && h("details.typing", h("summary", t("heard")), h("p.text.muted", said)),
    h(".actions", passed ? [retry, h("a.button.go", { href: link(["today"]) }, t("finished"))] : [h("a.button.second", { href: to("study") }, t("studyAgain")), retry]),
  ];
}

const figure = (name, value, remark) => value != null && h("div", h("dt", t(name)), h("dd", String(value), remark && h("small", remark)));
