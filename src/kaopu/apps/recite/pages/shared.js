// What the coach's screens share: who is reciting, calls on their behalf, and small pieces.

import { get, post, randomId, remove } from "../../pages/lib/api.js";
import { fill, h, svg } from "../../pages/lib/dom.js";
import { icon } from "../../pages/lib/icons.js";
import { alertOf } from "../../pages/lib/ui.js";
import { language, locale, t } from "../../pages/lib/words.js";

export const API = "api/agents/recitation/";

/** `family` is `{me, children}`, and `pupil` is the one of them whose records are shown. */
export const state = { family: null, pupil: null, speech: false };

export const load = (route, query) => get(API + route, { pupil_id: state.pupil.id, language, ...query });
export const send = (route, body, options) => post(API + route, body, { query: { language }, key: randomId(), ...options });
export const drop = (route, query) => remove(API + route, query);
export const textRoute = (id) => `texts/${encodeURIComponent(id)}`;

/** Draw the current screen again. */
export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export async function loadFamily(chosen) {
  state.family = await get(`${API}family`);
  const { me, children } = state.family;
  try {
    if (chosen) localStorage.setItem("kaopu.pupil", chosen);
    chosen ??= localStorage.getItem("kaopu.pupil");
  } catch {
    // the browser forbids storage
  }
  state.pupil = [...children, me].find((one) => one.id === chosen) ?? children[0] ?? me;
}

export const nameOf = (pupil) => pupil.name || t("myself");

/** Rounded down, so that a near miss never reads as the pass mark. */
export const percent = (share) => `${Math.floor(share * 100 + 1e-9)}%`;

const asDate = (iso) => new Date(`${iso}T12:00:00Z`);
export const dayName = (iso, options = { month: "long", day: "numeric" }) => asDate(iso).toLocaleDateString(locale, { timeZone: "UTC", ...options });
export const addDays = (iso, days) => new Date(+asDate(iso) + days * 864e5).toISOString().slice(0, 10);

const DRAWINGS = {
  mic: "M12 3a3 3 0 0 0-3 3v6a3 3 0 0 0 6 0V6a3 3 0 0 0-3-3zM5 11a7 7 0 0 0 14 0M12 18v3",
  sound: "M4 9v6h4l5 4V5L8 9zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  book: "M12 6c-2-1.5-5-2-8-2v14c3 0 6 .5 8 2 2-1.5 5-2 8-2V4c-3 0-6 .5-8 2zM12 6v14",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6 19 19M5 19l1.4-1.4M17.6 6.4 19 5",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  previous: "m15 5-7 7 7 7",
  next: "m9 5 7 7-7 7",
  star: "m12 3 2.8 5.8 6.2.9-4.5 4.4 1.1 6.3-5.6-3-5.6 3 1.1-6.3L3 9.7l6.2-.9z",
};

export const picture = (name) =>
  DRAWINGS[name] ? svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: DRAWINGS[name] })) : icon(name);

/** A row of links, of which one is `current`. Each of `choices` is `[name, label, href]`. */
export const segments = (current, choices) =>
  h("nav.segments", choices.map(([name, label, href]) => h("a", { href, "aria-current": name === current ? "page" : null }, label)));

export const section = (title, ...content) => h("section.stack.tight", h("h2", title), content);

/** A handler that runs `work` once at a time, and shows its Problem in `place`. */
export function acting(place, work) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    const button = event?.submitter ?? event?.target.closest("button");
    busy = true;
    button?.setAttribute("aria-disabled", true);
    fill(place);
    try {
      await work(event);
    } catch (error) {
      fill(place, alertOf(error));
    } finally {
      busy = false;
      button?.removeAttribute("aria-disabled");
    }
  };
}

export const canSpeak = "speechSynthesis" in window;

/** Read aloud in the phone's own voice. `failed` is called if it has none. */
export function speak(words, lang, failed) {
  if (!canSpeak) return failed?.();
  speechSynthesis.cancel();
  const utterance = Object.assign(new SpeechSynthesisUtterance(words), { lang: lang === "zh" ? "zh-CN" : "en-US", rate: 0.8 });
  utterance.onerror = (event) => ["interrupted", "canceled"].includes(event.error) || failed?.();
  return speechSynthesis.speak(utterance);
}
