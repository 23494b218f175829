// One chat with one agent. All that it shows is read back from the server, so a reload shows the same.

import { get, path, post, randomId } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { follow } from "../lib/stream.js";
import { alertOf } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { composer } from "./composer.js";
import { bubble, transcriptView } from "./lines.js";
import { progress } from "./progress.js";
import "./words.js";

const LONGEST_WAIT = 15_000; // between two looks at an effect in doubt

export const readChat = (id, query, options) => get(path`api/chats/${id}`, query, options);

/**
 * Gives `{element, send(text), focus(), close()}`. The element fills a parent of fixed height, and needs chat.css.
 *
 * `transcript` is from `readChat`; without it, a new chat with `agent` starts, and shows `intro` until then.
 * `onChange(chatId)` is called when the server has accepted a message, and whenever the chat has new lines.
 */
export function conversation({ transcript, agent = transcript.agent, intro, placeholder, onChange = () => {} }) {
  const id = transcript?.chat_id ?? randomId(); // chosen here, so that a first message is safe to send again
  const closing = new AbortController();
  const { signal } = closing;
  const lines = new Map();
  let waiting = []; // the forms and questions that are open
  let busy = false;
  let unsent = null; // the last message, if the server did not acknowledge it
  let [timer, wait, frame] = [0, 0, 0];

  const log = transcriptView({ send, answer });
  const input = composer({ placeholder, send, stop });
  const [top, live, trouble] = [h(".top", transcript ? null : intro), h(".live"), h("div")];
  // Disabling it stops every form and option from being used while a run is under way.
  const controls = h("fieldset", log.element);
  const scroller = h(".scroller", h(".column", top, controls, live));
  const element = h(".conversation", scroller, h(".column.foot", trouble, input.element));

  const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  const toEnd = () => scroller.scrollTo({ top: scroller.scrollHeight });

  /** Stay at the end as text arrives, unless the reader has scrolled away. It measures once a frame at most. */
  function keepUp() {
    if (frame) return;
    const following = atEnd();
    frame = requestAnimationFrame(() => {
      frame = 0;
      if (following && busy) toEnd();
    });
  }

  function report(error, again) {
    if (!signal.aborted) fill(trouble, alertOf(error, again && h("button.quiet", { onclick: again }, t("retry"))));
  }

  async function send(text) {
    if (busy) return;
    // A message that seemed to fail may have arrived. With the same id, sending it again cannot run it twice.
    const body = unsent?.text === text ? unsent : { text, chat_id: id, message_id: randomId() };
    unsent = null;
    if (!lines.size) fill(top);
    try {
      await run({ route: path`api/agents/${agent}/stream`, body }, bubble(text));
    } catch (error) {
      unsent = body;
      input.giveBack(text);
      if (!lines.size) fill(top, intro);
      report(error);
    }
  }

  async function answer(form, action, fields) {
    if (!busy) await run({ route: path`api/forms/${form}/${action}`, body: { fields } });
  }

  function stop() {
    post(path`api/chats/${id}/cancel`).catch(report);
  }

  /** Follow an input to its outcome. It throws only if the server did not accept the input. */
  async function run(request, said) {
    const heard = progress();
    const fromLog = log.element.contains(document.activeElement);
    let [accepted, problem] = [false, null];
    setBusy(true);
    fill(trouble);
    fill(live, said, heard.element);
    toEnd();
    try {
      await follow({ ...request, signal }, (name, data) => {
        keepUp();
        heard.hear(name, data);
        if (name !== "accepted") return;
        accepted = true;
        input.setState("running");
        onChange(id);
      });
    } catch (error) {
      if (signal.aborted) return;
      if (!accepted) {
        fill(live);
        setBusy(false);
        throw error;
      }
      problem = error;
    }
    await refresh({ ended: true, fromLog, problem });
  }

  function setBusy(now) {
    busy = controls.disabled = now;
    input.setState(now ? "waiting" : "ready");
    if (now) clearTimeout(timer);
  }

  async function refresh({ ended = false, fromLog = false, problem = null } = {}) {
    let latest;
    try {
      latest = await readChat(id, {}, { signal });
    } catch (error) {
      // What is shown may be out of date, so it stays disabled until the chat can be read.
      if (error.passing) timer = setTimeout(refresh, 3000, { ended });
      else if (ended) fill(live);
      return report(error);
    }
    if (busy && !ended) return;
    const following = atEnd();
    fill(trouble);
    if (problem) report(problem, () => refresh());
    fill(live);
    setBusy(false);
    const added = take(problem ? { ...latest, running: null } : latest);
    const form = added.find((node) => node.matches(".form.open"));
    if (following && added.length) reveal(form);
    // Never onto a button: a held key must not approve a form that nobody has read.
    if (fromLog && document.activeElement === document.body) (form ?? input).focus({ preventScroll: true });
    if (added.length) onChange(id);
  }

  /** Show a transcript, and go on following whatever it says is unfinished. Gives the new elements. */
  function take(latest) {
    if (!lines.size) offerEarlier(latest.next);
    waiting = latest.waiting;
    const { added, unsettled } = draw(latest.lines);
    clearTimeout(timer);
    wait = added.length ? 1000 : Math.min(LONGEST_WAIT, wait * 1.5);
    if (latest.running)
      run({ accepted: { chat_id: id, input: latest.running } }).catch((error) => report(error, () => refresh()));
    else if (unsettled) timer = setTimeout(refresh, wait);
    return added;
  }

  function draw(more) {
    for (const line of more) lines.set(line.seq, line);
    return log.update(
      [...lines.values()].sort((a, b) => a.seq - b.seq),
      waiting,
    );
  }

  function offerEarlier(before) {
    async function load() {
      const page = await readChat(id, { before });
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      draw(page.lines);
      offerEarlier(page.next);
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
    }
    fill(top, before && h("button.quiet", { onclick: () => load().catch(report) }, t("chat.earlier")));
  }

  function reveal(form) {
    toEnd();
    if (form && form.offsetHeight > scroller.clientHeight) form.scrollIntoView(); // it is read from its top
  }

  // The chat may have moved on in another tab.
  document.addEventListener("visibilitychange", () => !document.hidden && lines.size && !busy && refresh(), { signal });
  const form = transcript && take(transcript).findLast((node) => node.matches(".form.open"));
  requestAnimationFrame(() => {
    reveal(form);
    log.element.setAttribute("aria-live", "polite"); // only now, or the whole history would be read out
  });

  function close() {
    closing.abort();
    clearTimeout(timer);
  }
  return { element, send, focus: input.focus, close };
}
