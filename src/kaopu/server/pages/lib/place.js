// Where the visitor is, kept in the URL's fragment so that it can be reloaded and shared: #/runs/12?step=s5

/** `{parts, query}`, such as `{parts: ["runs", "12"], query: {step: "s5"}}`. */
export function here() {
  const [route, search] = location.hash.slice(1).split("?");
  const decoded = (part) => new URLSearchParams(`part=${part}`).get("part"); // which a stray % does not break
  return {
    parts: route.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function link(parts, query = {}) {
  const search = String(
    new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")),
  );
  return `#/${parts.map(encodeURIComponent).join("/")}${search && "?"}${search}`;
}

/** Change the URL to match what is already shown. */
export const note = (parts, query) => history.replaceState(null, "", link(parts, query));
