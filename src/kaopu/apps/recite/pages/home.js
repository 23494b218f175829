// The child's first screens: what is due today, and the library.

import { fill, h } from "../../pages/lib/dom.js";
import { link, note } from "../../pages/lib/place.js";
import { badge, empty } from "../../pages/lib/ui.js";
import { t } from "../../pages/lib/words.js";
import { dayName, load, picture, section, segments, state } from "./shared.js";

const SHOWN = 200; // rows at once. A search finds the rest.

function row(href, title, detail, end) {
  return h("li", h("a.entry", { href }, h(".grow", h("b.clip", title), h(".muted.clip", detail)), end, picture("next")));
}

function textRow(text, today) {
  const learnt = text.next_review && (text.next_review <= today ? badge("warn", t("due")) : badge("good", t("learnt")));
  const detail = [text.author, text.opening].filter(Boolean).join(" · ");
  return row(link(["text", text.id]), text.title, detail, learnt || (text.kind === "words" && badge("info", t("step.dictation"))));
}

const stageOf = (text) => text.id.split("-")[0];

export async function todayScreen() {
  const [report, shelf] = await Promise.all([load("report/daily"), load("texts")]);
  const { due, trend } = report;
  const known = shelf.items.filter((text) => text.next_review);
  const stage = stageOf(known.findLast((text) => stageOf(text) !== "text") ?? { id: "primary" });
  const fresh = shelf.items.filter((text) => !text.next_review && [stage, "text"].includes(stageOf(text)));
  const days = trend.map((day) =>
    h(`li${day.attempts ? ".done" : ""}`, h("span", day.attempts ? picture("check") : null), dayName(day.date, { weekday: "narrow" })),
  );
  const dueRow = (plan) => {
    const detail = plan.next_review < shelf.today ? t("overdue", { day: dayName(plan.next_review) }) : t("nthReview", { n: plan.reviews + 1 });
    return row(link(["text", plan.content_id, plan.mode]), plan.title, detail, badge("warn", t("review")));
  };
  const mood = due.length ? t("today.due", { n: due.length }) : t(report.attempts ? "today.done" : "today.free");
  return h(
    ".stack",
    h(
      ".hero",
      h("p", dayName(shelf.today, { month: "long", day: "numeric", weekday: "long" })),
      h("h1", state.pupil.name ? t("hello", { name: state.pupil.name, mood }) : mood),
      h("ol.plain.week", { "aria-label": t("daysPractised", { n: trend.filter((day) => day.attempts).length }) }, days),
      known.length > 0 && h("p", t("known", { n: known.length })),
    ),
    due.length > 0 && section(t("toReview"), h("ul.plain.list", due.map(dueRow))),
    fresh.length > 0 && section(t("somethingNew"), h("ul.plain.list", fresh.slice(0, 3).map((text) => textRow(text, shelf.today)))),
    h("a.button.wide", { href: link(["library"]) }, t("browse")),
  );
}

export async function libraryScreen([stage = "primary"], query) {
  const { items, today } = await load("texts");
  const list = h("div");
  const draw = (words) => {
    const wanted = words.trim().toLowerCase();
    const matches = (text) => [text.title, ...text.titles, text.author, text.opening].some((part) => part.toLowerCase().includes(wanted));
    const found = items.filter((text) => (wanted ? matches(text) : stageOf(text) === stage));
    const none = empty("search", t("nothingFound"), t("addHint"));
    fill(list, found.length ? h("ul.plain.list", found.slice(0, SHOWN).map((text) => textRow(text, today))) : none, found.length > SHOWN && h("p.muted.centre", t("more", { n: found.length - SHOWN })));
    note(["library", stage], { q: wanted });
  };
  draw(query.q ?? "");
  return h(
    ".stack",
    h("input", { type: "search", placeholder: t("search"), "aria-label": t("search"), value: query.q, oninput: (event) => draw(event.target.value) }),
    segments(stage, ["primary", "middle", "text"].map((name) => [name, t(`stage.${name}`), link(["library", name])])),
    list,
  );
}
