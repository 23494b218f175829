// The frame of the coach's pages, and which screen each address shows.

import { get } from "../../pages/lib/api.js";
import { fill, h } from "../../pages/lib/dom.js";
import { here, link } from "../../pages/lib/place.js";
import { empty, show } from "../../pages/lib/ui.js";
import { t } from "../../pages/lib/words.js";
import { familyScreen } from "./family.js";
import { libraryScreen, todayScreen } from "./home.js";
import { reportScreen } from "./report.js";
import { API, canSpeak, loadFamily, nameOf, picture, refresh, state } from "./shared.js";
import { textScreen } from "./text.js";
import "./words.js";

const SCREENS = { today: todayScreen, library: libraryScreen, text: textScreen, report: reportScreen, family: familyScreen };
const TABS = { today: "sun", library: "book", report: "chart", family: "user" };

const [top, main, tabs] = [h("header.top"), h("main"), h("nav.bottom")];
fill(document.body, top, main, tabs);
document.title = t("app");

function frame(name) {
  const { me, children } = state.family;
  const choose = async (event) => {
    await loadFamily(event.target.value);
    refresh();
  };
  const options = [...children, me].map((one) => h("option", { value: one.id }, nameOf(one)));
  const who = children.length ? h("select", { "aria-label": t("who"), value: state.pupil.id, onchange: choose }, options) : h("span.muted", me.name);
  fill(top, h("span.seal", { "aria-hidden": true }, "诵"), h("b.grow", t("app")), who);
  const shown = Object.entries(TABS).filter(([tab]) => tab !== "family" || !me.parent);
  fill(tabs, shown.map(([tab, drawing]) => h("a", { href: link([tab]), "aria-current": tab === name ? "page" : null }, picture(drawing), t(`tab.${tab}`))));
  top.hidden = tabs.hidden = name === "text";
}

async function screen() {
  if (canSpeak) speechSynthesis.cancel();
  try {
    if (!state.family) [{ available: state.speech }] = await Promise.all([get(`${API}speech`), loadFamily()]);
    const { parts, query } = here();
    const name = Object.hasOwn(SCREENS, parts[0]) ? parts[0] : "today";
    frame(name);
    const content = await SCREENS[name](parts.slice(1), query);
    scrollTo(0, 0);
    return content;
  } catch (error) {
    tabs.hidden = false;
    if (error.status !== 401) throw error;
    return empty("lock", t("signIn"), t("signIn.family"), h("pre", "kaopu link --user NAME --app recitation"));
  }
}

addEventListener("hashchange", () => show(main, screen));
show(main, screen);
