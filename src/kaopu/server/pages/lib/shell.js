// What surrounds every page: the top bar, the language switch, and signing in and out.

import { get, post, ROOT } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { alertOf, empty, show } from "./ui.js";
import { language, switchLanguage, t } from "./words.js";

/**
 * Build the page in `document.body`. Once the visitor is known, `render(me, bar)` gives the content of `<main>`.
 * `me` is `{kind, name, agents}`, and `bar` is the page's own part of the top bar.
 */
export function startPage({ title, operator = false }, render) {
  const api = operator ? "api/console" : "api";
  const [bar, account, main] = [h(".bar"), h(".end"), h("main", { tabindex: -1 })];
  const logo = h("img", { src: new URL("pages/icon.svg", ROOT), alt: "", width: 24, height: 24 });
  const other = h(
    "button.quiet",
    { lang: language === "zh" ? "en" : "zh-CN", onclick: switchLanguage },
    t("otherLanguage"),
  );
  document.title = `${title} · ${t("brand")}`;
  fill(
    document.body,
    h("button.skip", { onclick: () => main.focus() }, t("skip")),
    h("header.topbar", h("span.brand", logo, h("span.wide-only", t("brand"))), bar, fill(account, other)),
    main,
  );

  return show(main, async () => {
    let me;
    try {
      me = await get(`${api}/me`);
    } catch (error) {
      if (error.status !== 401) throw error;
      return empty(
        "lock",
        t("signIn"),
        t("signIn.how"),
        h("pre", `kaopu link --${operator ? "operator" : "user"} NAME`),
      );
    }
    // A sign-out that failed must not look like one that worked. With 401 or 409 this visitor is out already,
    // and 404 is from an app with its own way to sign in.
    const signOut = () =>
      post(`${api}/signout`).then(
        () => location.reload(),
        (error) => ([401, 404, 409].includes(error.status) ? location.reload() : fill(main, alertOf(error))),
      );
    const leave = h(
      "button.quiet",
      { "aria-label": t("signOut"), title: t("signOut"), onclick: signOut },
      icon("leave"),
    );
    fill(account, h("span.who.clip.muted.wide-only", icon("user"), " ", me.name), other, leave);
    return render(me, bar);
  });
}
