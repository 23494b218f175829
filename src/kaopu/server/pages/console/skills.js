// Why a skill was picked: each candidate's score, and the signals that add up to it.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { badge, empty } from "../lib/ui.js";
import { named, t } from "../lib/words.js";
import { list, mark, meter, part } from "./parts.js";

const DIGITS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

export function skillsTab({ skills }) {
  if (!skills.length) return h(".card", empty("info", t("skills.absent"), t("skills.absent.why")));
  return h(".stack", skills.map(choiceOf));
}

function choiceOf({ choice, cards }) {
  const signal = ([name, value]) =>
    badge(
      value < 0 ? "bad" : "neutral",
      named("signal", name),
      " ",
      number(value, { ...DIGITS, signDisplay: "always" }),
    );
  const match = ({ name, score, signals, terms, against }) =>
    h(
      "li.match",
      h(
        ".row",
        h("strong.text", name),
        choice.picked.includes(name) && mark("verdict", choice.verdict),
        cards.includes(name) && badge("info", t("skills.shown")),
      ),
      h(".row", meter(score), h("span.number", h("span.unseen", t("skills.score")), number(score, DIGITS))),
      h(
        ".stack.tight",
        h(".row", Object.entries(signals).map(signal)),
        terms.length > 0 && h("p.small.muted.text", t("skills.terms", { terms: terms.join(", ") })),
        against && h("p.small.muted.text", t("skills.against", { text: against })),
      ),
    );
  return h(
    "section.card.stack",
    h(
      ".stack.tight",
      h("h2", t(`skills.${choice.verdict}`, { names: choice.picked.join(", ") })),
      h("p.small.muted", t(choice.follow_up ? "skills.followUp" : "skills.how")),
    ),
    h("ol.plain", choice.matches.map(match)),
    part(
      t("degraded"),
      list(choice.degraded, (stage) => Object.values(stage).join(": ")),
    ),
  );
}
