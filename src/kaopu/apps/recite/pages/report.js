// A day's or a week's report, to read on a phone or to print.

import { h, svg } from "../../pages/lib/dom.js";
import { link } from "../../pages/lib/place.js";
import { badge } from "../../pages/lib/ui.js";
import { t } from "../../pages/lib/words.js";
import { addDays, dayName, load, nameOf, percent, picture, section, segments, state } from "./shared.js";

export async function reportScreen([period], { date }) {
  if (period !== "weekly") period = "daily";
  const report = await load(`report/${period}`, { date });
  const step = (days, name, drawing) => h("a.button.quiet", { href: link(["report", period], { date: addDays(report.date, days) }), "aria-label": t(name) }, picture(drawing));
  const length = period === "weekly" ? 7 : 1;
  const dates = period === "weekly" ? `${dayName(report.date)} – ${dayName(report.end)}` : dayName(report.date, { month: "long", day: "numeric", weekday: "short" });
  const change = report.accuracy != null && report.previous_accuracy != null && Math.round(100 * (report.accuracy - report.previous_accuracy));
  const figure = (name, value, remark) => h("div", h("dt", t(name)), h("dd", String(value), remark && h("small", remark)));
  const list = (title, items, row) => items.length > 0 && section(t(title), h("ul.plain.list", items.map((item) => h("li.entry", row(item)))));
  return h(
    ".stack.report",
    segments(period, ["daily", "weekly"].map((name) => [name, t(name), link(["report", name])])),
    h("header.heading.centre", step(-length, "earlier", "previous"), h(".grow", h("h1", t(`title.${period}`, { name: nameOf(state.pupil) })), h("p.muted", dates)), step(length, "later", "next")),
    h(
      "dl.figures",
      figure("attempts", report.attempts),
      figure("accuracy", report.accuracy == null ? "–" : percent(report.accuracy), change ? `${change > 0 ? "↑" : "↓"}${Math.abs(change)}` : null),
      figure("mastered", report.mastered.length),
      figure("due", report.due.length),
    ),
    h(".card", section(t("trend"), chart(report.trend))),
    list("practised", report.texts, (text) => [
      h(".grow", h("b", text.title), h("p.muted.small", `${t(`step.${text.mode}`)} · ${text.accuracies.length > 6 ? "… " : ""}${text.accuracies.slice(-6).map(percent).join(" → ")}`)),
      report.mastered.some((one) => one.content_id === text.content_id && one.first_time) && text.passed && text.mode !== "reading" ? badge("good", t("newlyMastered")) : badge(text.passed ? "good" : "warn", t(text.passed ? "passed" : "notYet")),
    ]),
    list("stubborn", report.stubborn, (slip) => [
      h(
        ".grow",
        h("p.slip", slip.expected && h("b", slip.expected.slice(0, 30)), slip.actual && h("s", slip.actual.slice(0, 30)), !slip.actual && h("span.muted.small", t("leftOut"))),
        h("p.muted.small", `${slip.title} · ${slip.position}`),
        h("p.text.small", slip.tip),
      ),
      badge("bad", t("times", { n: slip.count })),
    ]),
    list("plan", [...report.due, ...report.upcoming], (plan) => [h("b.grow", plan.title), report.due.includes(plan) ? badge("warn", t("due")) : h("span.muted", dayName(plan.next_review))]),
    h("button.wide", { onclick: () => print() }, t("print")),
  );
}

/** Accuracy as a line against the pass mark, over bars for the number of attempts. */
function chart(days) {
  const mark = state.pupil.pass_mark;
  const points = days.map((day, at) => ({ ...day, x: 46 + at * 42 }));
  const tried = points.filter((day) => day.attempts);
  const floor = Math.max(0, Math.min(mark, ...tried.map((day) => day.accuracy)) - 0.1);
  const y = (share) => 22 + ((1 - share) / (1 - floor)) * 70;
  const most = Math.max(1, ...days.map((day) => day.attempts));
  const label = tried.map((day) => `${dayName(day.date)} ${percent(day.accuracy)}`).join(", ") || t("noAttempts");
  return svg(
    "svg.chart",
    { viewBox: "0 0 320 176", role: "img", "aria-label": label },
    svg("line.mark", { x1: 0, x2: 320, y1: y(mark), y2: y(mark) }),
    svg("text.side", { x: 0, y: y(mark) - 4 }, percent(mark)),
    svg("text.side", { x: 0, y: y(mark) + 11 }, t("markShort")),
    svg("text.side", { x: 0, y: 150 }, t("countShort")),
    svg("polyline", { points: tried.map((day) => `${day.x},${y(day.accuracy)}`).join(" ") }),
    tried.map((day) => {
      const height = (day.attempts / most) * 34;
      return [
        svg(`circle${day.accuracy < mark ? ".low" : ""}`, { cx: day.x, cy: y(day.accuracy), r: 4 }),
        svg("text.value", { x: day.x, y: y(day.accuracy) - 9 }, percent(day.accuracy)),
        svg("rect", { x: day.x - 9, y: 154 - height, width: 18, height, rx: 3 }),
        svg("text", { x: day.x, y: 150 - height }, day.attempts),
      ];
    }),
    svg("line", { x1: 28, x2: 320, y1: 154, y2: 154 }),
    points.map((day) => svg("text", { x: day.x, y: 170 }, dayName(day.date, { weekday: "short" }))),
    !tried.length && svg("text", { x: 172, y: 112 }, t("noAttempts")),
  );
}
