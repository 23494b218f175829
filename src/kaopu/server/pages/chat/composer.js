// Where a message is typed.

import { h, single } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { t } from "../lib/words.js";

const COMPOSING = 229; // Safari ends a composition before the Enter that ends it, and marks that key so

export function composer({ placeholder = t("chat.placeholder"), send, stop }) {
  const input = h("textarea", {
    rows: 1,
    placeholder,
    "aria-label": t("chat.message"),
    enterkeyhint: "send",
    onkeydown,
    oninput: fit,
  });
  const button = (name, onclick) =>
    h("button.primary", { "aria-label": t(`chat.${name}`), title: t(`chat.${name}`), onclick }, icon(name));
  const [sender, stopper] = [
    button("send", single(submit)),
    button(
      "stop",
      single(() => (input.focus(), stop())),
    ),
  ];

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING) return;
    event.preventDefault();
    submit();
  }

  function submit() {
    const text = input.value.trim();
    input.focus();
    if (!text || sender.hidden || sender.disabled) return;
    write("");
    send(text);
  }

  function write(text) {
    input.value = text;
    fit();
  }

  let frame = 0;
  function fit() {
    cancelAnimationFrame(frame); // dictated or inserted text comes as an event for each line
    frame = requestAnimationFrame(() => {
      input.style.height = "auto";
      input.style.height = `${input.scrollHeight}px`;
    });
  }

  /** "ready", "waiting", or "running", when there is something to stop. */
  function setState(state) {
    sender.disabled = state !== "ready";
    sender.hidden = state === "running";
    stopper.hidden = !sender.hidden;
  }

  setState("ready");
  return {
    element: h(".composer", input, sender, stopper),
    setState,
    focus: () => input.focus(),
    giveBack: (text) => write([text, input.value].filter(Boolean).join("\n")),
  };
}
