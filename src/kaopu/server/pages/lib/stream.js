// Following a run as server-sent events, across dropped connections.

import { parse, path, Problem, reached, request } from "./api.js";

const SILENCE = 45_000; // the server sends a heartbeat every 15 s
const TRIES = 3; // before the server has accepted the input. After that, it is followed until it ends.

/**
 * Resolve to the run's outcome. Give a `route` and `body` that are safe to repeat, or `accepted`, which is
 * `{chat_id, input}`, to join a run under way. `hear(name, data)` gets each event, and "dropped" and "connected".
 */
export async function follow({ route, body, accepted, signal }, hear) {
  let lastId = "";
  for (let failures = 0; ;) {
    const headers = { Accept: "text/event-stream", ...(accepted && { "Last-Event-ID": lastId }) };
    try {
      const response = await (accepted
        ? request("GET", path`api/chats/${accepted.chat_id}/stream`, {
            query: { input: accepted.input },
            headers,
            signal,
          })
        : request("POST", route, { body, headers, signal }));
      hear("connected");
      for await (const { id, event, data } of events(response)) {
        const value = parse(data);
        if (event === "outcome") return value;
        if (event === "problem") throw new Problem(value);
        if (event === "accepted") accepted = value;
        [lastId, failures] = [id, 0];
        hear(event, value);
      }
      throw new Problem();
    } catch (error) {
      failures += 1;
      if (!error.passing || (!accepted && failures === TRIES)) throw error;
      hear("dropped");
      await new Promise((resolve) => setTimeout(resolve, Math.min(5000, 150 * 2 ** failures)));
    }
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE);
    const { value, done } = await reached(reader.read()).finally(() => clearTimeout(watchdog));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks.filter((text) => !text.startsWith(":"))) {
      yield Object.fromEntries(block.split("\n").map((line) => line.match(/^(\w+): (.*)$/s).slice(1)));
    }
  }
}
