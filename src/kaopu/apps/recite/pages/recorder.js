// The microphone. A recording goes to the recogniser, and is then let go.

import { fill, h } from "../../pages/lib/dom.js";
import { notice } from "../../pages/lib/ui.js";
import { t } from "../../pages/lib/words.js";
import { acting, picture, send } from "./shared.js";

const LONGEST = 595; // seconds

/** `handIn` gets `{text, words}`. A browser gives a page the microphone only over HTTPS, but a file always works. */
export function recorder(language, problem, handIn) {
  const label = h("p.muted", t("tapToRecord"));
  const button = h("button.microphone", { "aria-label": t("record"), "aria-pressed": false, onclick: () => (stop ? stop() : start()) }, picture("mic"));
  let stop = null;

  async function hear(audio) {
    button.disabled = true;
    fill(label, t("listening"));
    await acting(problem, async () => handIn(await send("speech", audio, { query: { language }, key: null })))();
    button.disabled = false;
    fill(label, t("tapToRecord"));
  }

  async function start() {
    button.disabled = true;
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => null);
    button.disabled = false;
    if (!stream) return fill(problem, notice("info", t("noMicrophone")));
    const [tape, parts, began] = [new MediaRecorder(stream), [], Date.now()];
    const tick = setInterval(() => {
      const seconds = Math.floor((Date.now() - began) / 1000);
      fill(label, t("recording", { time: `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` }));
      if (seconds >= LONGEST || !button.isConnected) stop();
    }, 200);
    const showing = (on) => fill(button, picture(on ? "stop" : "mic")).setAttribute("aria-pressed", on);
    stop = () => {
      stop = null;
      clearInterval(tick);
      tape.stop();
      for (const track of stream.getTracks()) track.stop();
      showing(false);
    };
    tape.ondataavailable = (event) => parts.push(event.data);
    tape.onstop = () => button.isConnected && hear(new Blob(parts, { type: tape.mimeType }));
    tape.start();
    fill(problem);
    return showing(true);
  }

  const chosen = async ({ target }) => {
    if (target.files[0]) await hear(target.files[0]);
    target.value = "";
  };
  const upload = h("label.button.chip", picture("upload"), t("uploadAudio"), h("input.unseen", { type: "file", accept: "audio/*", onchange: chosen }));
  const live = Boolean(navigator.mediaDevices && window.MediaRecorder);
  label.hidden = !live;
  return h(".recorder", live && button, label, upload, h("p.muted.small", t("notKept")));
}
