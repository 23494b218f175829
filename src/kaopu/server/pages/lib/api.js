// Calls to the server. The browser adds the session's cookie, and says that the request is from this site.

import { has, t } from "./words.js";

/** The server's root, wherever it is mounted. */
export const ROOT = new URL("../../", import.meta.url);

// Tabs share one cookie. Each request says whom this page first spoke for, and the server refuses it for anyone else.
let caller = null;

/** A problem document. `message` is fit to show, and `status` is 0 if the server was not reached. */
export class Problem extends Error {
  constructor({ status = 0, code = "offline", detail = "" } = {}) {
    super(has(`problem.${code}`) ? t(`problem.${code}`) : detail || t("problem.error"));
    Object.assign(this, { status, code, detail });
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** A tag that escapes each value: path`api/chats/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** A random id. Unlike `crypto.randomUUID`, this works on plain HTTP. */
export function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((n) => n.toString(16).padStart(2, "0")).join("");
}

export const get = (route, query, options) => json("GET", route, { query, ...options });

/** `body` is JSON, a FormData or a Blob. Give the same `key` again to repeat a request without doing it twice. */
export const post = (route, body = {}, options) => json("POST", route, { body, ...options });

export const remove = (route, query) => json("DELETE", route, { query });

/** The Response if it is a success. Otherwise this throws a Problem. */
export async function request(method, route, { query = {}, body, key, headers, signal } = {}) {
  const url = new URL(route, ROOT);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  headers = { ...headers, ...(key && { "Idempotency-Key": key }), ...(caller && { "Kaopu-Caller": caller }) };
  if (body && !(body instanceof FormData || body instanceof Blob)) {
    body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  const response = await reached(fetch(url, { method, headers, body, signal }));
  caller ??= response.headers.get("Kaopu-Caller");
  if (response.ok) return response;
  const document = await response.json().catch(() => ({}));
  throw new Problem({ code: "error", ...document, status: response.status });
}

/** Parse JSON. A number that JavaScript would round stays as its digits, so that a form shows what will be sent. */
export function parse(text) {
  const rounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (rounded(value) && context ? context.source : value));
}

/** Await the network, turning its failure into a Problem. */
export async function reached(promise) {
  try {
    return await promise;
  } catch (error) {
    throw error.name === "AbortError" ? error : new Problem();
  }
}

async function json(method, route, options) {
  const text = await reached((await request(method, route, options)).text());
  return text ? parse(text) : null;
}
