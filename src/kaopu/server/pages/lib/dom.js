// Building elements. A string is always a text node or an attribute's value, and is never parsed as markup.

const SVG = "http://www.w3.org/2000/svg";
const LINKS = new Set(["href", "src", "action"]);
const SCHEMES = new Set(["http:", "https:", "blob:"]);

/**
 * `h("button.primary", {onclick: go, disabled: true}, "Go")`. The attributes may be left out.
 * `style` is an object, since the page's policy forbids the attribute. Children may be nested in arrays;
 * null, undefined and false are skipped, as children and as attributes.
 */
export const h = (selector, ...rest) => build(selector, (tag) => document.createElement(tag), rest);

/** As `h`, for the elements of a drawing. */
export const svg = (selector, ...rest) => build(selector, (tag) => document.createElementNS(SVG, tag), rest);

/** Replace an element's children, taking them as `h` does. */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

let ids = 0;
export const newId = () => `k${++ids}`;

function build(selector, create, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (tag === "button") element.type = "button";
  fill(element, rest); // first, so that a select has its options when it is given a value
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  return element;
}

function set(element, name, value) {
  if (value == null) return;
  if (name.startsWith("aria-")) element.setAttribute(name, value);
  else if (value === false) return;
  else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
  else if (name === "value") element.value = value;
  else if (!LINKS.has(name) || isPlainLink(value)) element.setAttribute(name, value === true ? "" : value);
}

function isPlainLink(link) {
  return SCHEMES.has(Object.assign(document.createElement("a"), { href: link }).protocol);
}

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** A click handler that ignores the second half of a double click, which may land on whatever has just appeared. */
export const single = (act) => (event) => {
  if (event.detail < 2) act(event);
};
